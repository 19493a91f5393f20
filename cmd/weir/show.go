package main

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weirstream/weir/internal/letters/format"
	"github.com/weirstream/weir/internal/letters/replay"
	"github.com/weirstream/weir/internal/status/terminal"
)

func (d *dlq) showCommand() *cobra.Command {
	var limit uint
	cmd := &cobra.Command{
		Use:   "show [partition@offset]...",
		Short: "Show a letter's origin, input and error side by side",
		Long: `Show the origin, the input and the error of dead letters side by side:
of those that are named, or else of the oldest that passes the filters.`,
		Example: `  weir dlq show --bootstrap-servers localhost:9092 --topic orders-dlq 0@17
  weir dlq show --bootstrap-servers localhost:9092 --topic orders-dlq --step Enrich --limit 3`,
	}
	cmd.RunE = run(func(ctx context.Context, ids []string) error {
		if len(ids) > 0 && !cmd.Flags().Changed("limit") {
			limit = 0
		}
		return d.show(ctx, ids, limit)
	})
	cmd.Flags().UintVar(&limit, "limit", 1, "show up to this `number` of letters if none is named; 0 shows all")
	d.schemas.add(cmd)
	return cmd
}

func (d *dlq) show(ctx context.Context, ids []string, limit uint) error {
	const widthOffTerminal = 120
	r, err := d.inspect(ctx, ids, false)
	if err != nil {
		return err
	}
	defer r.close()
	d.shareTerminal()
	err = r.each(ctx, limit, func(l letter) error {
		if err := r.decode(ctx, &l); err != nil {
			return err
		}
		if d.json {
			return d.printJSON(l.json())
		}
		text := l.text(cmp.Or(d.width, widthOffTerminal))
		if r.matched > 1 {
			text = "\n" + text
		}
		defer r.hint(l)
		return d.print(text)
	})
	if err == nil && r.matched == 0 {
		err = fmt.Errorf("topic %s has no letter to show", d.topic)
	}
	return err
}

func (l letter) text(width int) string {
	var facts terminal.Table
	facts.Add("Letter", fmt.Sprintf("%s in %s (%s)", letterID(l.At), l.At.Topic, l.Format))
	facts.Add("Step", orDash(l.Step))
	facts.Add("Time", timeText(l.Time))
	if at := l.eventTime(); at != nil {
		facts.Add("Event time", timeText(*at))
	}
	facts.Add("Standing", l.standingText())
	if resumes := l.Resumed().Resumes; resumes > 0 {
		facts.Add("Resumes", terminal.Count(int64(resumes)))
	}
	if l.Attempts > 1 {
		facts.Add("Calls", terminal.Count(l.Attempts))
	}
	if l.Source != nil {
		facts.Add("Source", l.Coordinates().String())
		if l.Replays > 0 {
			facts.Add("Replays", fmt.Sprintf("%d, first from %v", l.Replays, l.First))
		}
		if !l.Omitted {
			facts.Add("Key", cmp.Or(string(l.key.json), nullable(l.Source.Key)))
		}
		if l.key.schema != nil {
			facts.Add("Key schema", l.key.about)
		}
		if l.value.schema != nil {
			facts.Add("Schema", l.value.about)
		}
		for _, h := range l.Source.Headers {
			facts.Add("Header", h.Key+" = "+nullable(h.Value))
		}
	}
	text := facts.Page() + "\n" + terminal.SideBySide(width,
		terminal.Pane{Title: "ORIGIN", Text: l.originText()},
		terminal.Pane{Title: "INPUT", Text: cmp.Or(l.Input, "(not recorded)")},
		terminal.Pane{Title: "ERROR", Text: orDash(strings.Trim(l.ErrorType+"\n"+l.Message, "\n"))},
	)
	if l.StackTrace != "" {
		stack := strings.ReplaceAll(strings.TrimRight(l.StackTrace, "\n"), "\n\t", "\n    ")
		text += "\n" + terminal.SideBySide(width, terminal.Pane{Title: "STACK TRACE", Text: stack})
	}
	return text
}

func (l letter) standingText() string {
	s := l.standing
	if s.Action == "" {
		return stateText(s.State)
	}
	text := fmt.Sprintf("%s at %s", s.Action, timeText(s.Time))
	if s.Changed {
		text += ", with a correction"
	}
	if s.Forced {
		text += ", with --force"
	}
	if s.Reason != "" {
		text += ": " + s.Reason
	}
	if s.State == replay.FailedAgain {
		text = fmt.Sprintf("failed again, as letter %s; %s", letterID(s.Next), text)
	}
	return text
}

func (l letter) originText() string {
	switch {
	case l.Omitted && l.Format == format.Streams:
		return "(not kept by Kafka Streams; replay fetches it from the source)"
	case l.Omitted:
		return "(too large to keep; replay fetches it from the source)"
	case !l.HasOrigin:
		return "(not tracked)"
	case l.Source != nil && l.Source.Value == nil:
		return "(null)"
	case l.value.json != nil:
		return l.value.indented()
	}
	return cmp.Or(l.Origin, "(empty)")
}

func nullable(b []byte) string {
	if b == nil {
		return "null"
	}
	return strconv.Quote(string(b))
}
