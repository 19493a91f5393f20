package main

import (
	"bufio"
	"context"
	"fmt"
	"strings"

	"golang.org/x/term"

	"github.com/weirstream/weir/internal/status/terminal"
)

// canAsk tells whether a person would see a question, and could answer it.
func (a *app) canAsk() bool {
	return a.in != nil && term.IsTerminal(int(a.in.Fd())) && terminal.Width(a.errOut) > 0
}

// confirm asks a question that is already escaped. Anything but a whole line that says yes is a no.
func (a *app) confirm(ctx context.Context, question string) (bool, error) {
	fmt.Fprint(a.errOut, question, " [y/N] ")
	lines := make(chan string, 1)
	go func() { // A signal does not end a read of the terminal.
		line, _ := bufio.NewReader(a.in).ReadString('\n')
		lines <- line
	}()
	var line string
	select {
	case line = <-lines:
	case <-ctx.Done():
	}
	if !strings.HasSuffix(line, "\n") {
		fmt.Fprintln(a.errOut)
		return false, ctx.Err()
	}
	answer := strings.ToLower(strings.TrimSpace(line))
	return answer == "y" || answer == "yes", nil
}
