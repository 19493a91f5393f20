package main

import (
	"fmt"
	"strings"

	"github.com/weirstream/weir/internal/engine/inspect"
	"github.com/weirstream/weir/internal/status/terminal"
)

// keyReport is a public contract.
type keyReport struct {
	ID       string             `json:"application_id"`
	Key      string             `json:"key"`
	Searched []string           `json:"searched"`
	Steps    []inspect.KeyState `json:"steps"`
}

// escapedf makes one line that is safe to print.
func escapedf(format string, args ...any) string {
	return terminal.Escape(fmt.Sprintf(format, args...)) + "\n"
}

func keyText(states []inspect.KeyState) string {
	var steps []string
	for _, s := range states {
		steps = append(steps, escapedf("%s (%s), in slot %d", s.Step, s.Kind, s.Slot)+
			listText(s.Cells, "  ", "state", cellText)+listText(s.Windows, "  ", "window", windowText)+listText(s.Timers, "  ", "timer", timerText))
	}
	return strings.Join(steps, "\n")
}

func listText[T inspect.Cell | inspect.Timer | inspect.Window | inspect.Item](list inspect.List[T], indent, noun string, text func(T) string) string {
	var lines strings.Builder
	for _, item := range list.Items {
		lines.WriteString(text(item))
	}
	if more := list.Count - int64(len(list.Items)); more > 0 {
		lines.WriteString(escapedf("%s… %s; --limit shows more", indent, plural(more, "further "+noun)))
	}
	return lines.String()
}

func spanText(s *inspect.Span) string {
	switch {
	case s == nil:
		return "global"
	case s.Start == "":
		return "ending at " + s.End
	}
	return "[" + s.Start + ", " + s.End + ")"
}

func inWindow(s *inspect.Span) string {
	if s == nil {
		return ""
	}
	return " in window " + spanText(s)
}

func countText(values inspect.List[inspect.Item]) string {
	if values.Incomplete {
		return plural(values.Count, "value") + ", and bytes that cannot be decoded"
	}
	return plural(values.Count, "value")
}

func cellText(c inspect.Cell) string {
	return escapedf("  state %s (%s)%s: %s", c.Name, c.Kind, inWindow(c.Window), countText(c.Values)) + listText(c.Values, "    ", "value", itemText)
}

func windowText(w inspect.Window) string {
	facts := countText(w.Values) + ", " + plural(w.Panes, "pane") + " fired"
	if w.Ended {
		facts += ", ended"
	}
	if w.Closed {
		facts += ", its trigger has finished"
	}
	if w.Due != "" {
		facts += ", its trigger is due at " + w.Due
	}
	return escapedf("  window %s: %s", spanText(w.Window), facts) + listText(w.Values, "    ", "value", itemText)
}

func timerText(t inspect.Timer) string {
	name := fmt.Sprintf("%q", t.Name)
	if t.Tag != "" {
		name += fmt.Sprintf(" with the tag %q", t.Tag)
	}
	return escapedf("  timer %s%s: due at %s in %s", name, inWindow(t.Window), t.Due, t.Clock)
}

func itemText(item inspect.Item) string {
	var before, after string
	switch {
	case item.Key != nil:
		before = string(item.Key) + ": "
	case item.Time != "":
		before = item.Time + "  "
	}
	switch {
	case item.Note != "":
		after = "  (" + item.Note + ")"
	case item.Expires != "":
		after = "  (expires at " + item.Expires + ")"
	}
	return escapedf("    %s%s%s", before, item.Value, after)
}
