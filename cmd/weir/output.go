package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/weirstream/weir/internal/status/terminal"
)

// print writes text that is already escaped to standard output.
func (a *app) print(text string) error {
	if a.width > 0 {
		a.bar.Clear()
	}
	_, err := a.out.WriteString(text)
	if err == nil && a.width > 0 {
		err = a.out.Flush()
	}
	return err
}

// shareTerminal is for a command that prints as it reads. The other end of a pipe
// may write to the terminal too, and would not erase the bar first.
func (a *app) shareTerminal() {
	if a.width == 0 {
		a.bar.Width = 0
	}
}

func (a *app) printJSON(value any) error {
	var line strings.Builder
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	return a.print(terminal.EscapeJSON(line.String()))
}

// notef writes one line to standard error.
func (a *app) notef(format string, args ...any) {
	a.bar.Clear()
	fmt.Fprintln(a.errOut, "weir:", terminal.Escape(fmt.Sprintf(format, args...)))
}

func plural(n int64, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return terminal.Count(n) + " " + noun
}

// timeText is in the form that --since and --until take.
func timeText(t time.Time) string {
	if t.IsZero() {
		return orDash("")
	}
	return t.UTC().Format(time.RFC3339)
}

func orDash(text string) string { return cmp.Or(text, "-") }
