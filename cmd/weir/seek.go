package main

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/weirstream/weir/internal/app/process"
	"github.com/weirstream/weir/internal/engine/seek"
	"github.com/weirstream/weir/internal/model/window"
)

type seekFlags struct {
	seek.Selection
	toStart, toEnd bool
	toOffset       int64
	toTime         moment
	watermark      string
	sources        connection
	yes, dryRun    bool
}

func (t *target) seekCommand() *cobra.Command {
	f := &seekFlags{sources: connection{app: t.app}}
	cmd := &cobra.Command{
		Use:   "seek",
		Short: "Move a stopped application's positions in its sources, or lower its watermark",
		Long: `Move a stopped application's positions in its sources, lower its watermark, or both.
It shows what will be read again or passed over, and asks first. It changes all or nothing,
and refuses while a process of the application is running. State and outputs stay, so records
that are read again are output again, or are late unless the watermark is lowered too.`,
		Example: `  weir app seek --bootstrap-servers localhost:9092 --application-id orders --to-time 2h --dry-run
  weir app seek --bootstrap-servers localhost:9092 --application-id orders --topic orders --partition 2 --to-offset 1444
  weir app seek --bootstrap-servers localhost:9092 --application-id orders --watermark 2026-03-01T09:00:00Z`,
		Args: cobra.NoArgs,
	}
	cmd.RunE = run(func(ctx context.Context, _ []string) error {
		req, err := f.request(cmd.Flags().Changed)
		if err != nil {
			return err
		}
		return t.seek(ctx, f, req)
	})
	flags := cmd.Flags()
	flags.Var(&f.toTime, "to-time", "go on from the first record with this timestamp or a later one: 2026-03-01T09:00:00Z, 2026-03-01, or an age such as 90m or 7d")
	flags.Int64Var(&f.toOffset, "to-offset", 0, "go on from this `offset` of the --partition")
	flags.BoolVar(&f.toStart, "to-start", false, "go on from the first record that each partition has")
	flags.BoolVar(&f.toEnd, "to-end", false, "pass over all the records that there are now")
	flags.StringVar(&f.watermark, "watermark", "", "lower every later watermark to this `time` or age, or to -inf")
	flags.StringSliceVar(&f.Topics, "topic", nil, "move only in the topic with this `name`; may be repeated")
	flags.IntSliceVar(&f.Partitions, "partition", nil, "move only in the partition with this `number`; may be repeated")
	flags.StringArrayVar(&f.Steps, "step", nil, "move only the source step with this `name`, or those in that scope; may be repeated")
	flags.StringSliceVar(&f.sources.servers, "source-bootstrap-servers", nil, "the brokers of sources on another cluster, as `host:port,...`")
	flags.StringVar(&f.sources.config, "source-client-config", "", "the client.properties `file` for that cluster")
	flags.BoolVar(&f.yes, "yes", false, "do not ask")
	flags.BoolVar(&f.dryRun, "dry-run", false, "show what would change, and change nothing")
	must(cmd.MarkFlagFilename("source-client-config"))
	return cmd
}

func (f *seekFlags) request(given func(flag string) bool) (req process.Seek, err error) {
	req.Selection = f.Selection
	for place, chosen := range map[seek.Place]bool{seek.Start: f.toStart, seek.End: f.toEnd, seek.AtTime: f.toTime.set, seek.AtOffset: given("to-offset")} {
		if chosen && req.Target != nil {
			return req, usagef("give only one of --to-time, --to-offset, --to-start and --to-end")
		} else if chosen {
			req.Target = &seek.Target{Place: place, Offset: f.toOffset, Time: window.At(f.toTime.at)}
		}
	}
	if f.watermark == window.MinTime.String() {
		req.Watermark = new(window.MinTime)
	} else if given("watermark") {
		at, err := parseMoment(f.watermark, time.Now())
		if err != nil {
			return req, usagef("--watermark %q: %v, or -inf", f.watermark, err)
		}
		req.Watermark = new(window.At(at))
	}
	switch {
	case req.Target == nil && req.Watermark == nil:
		return req, usagef("say where to go with --to-time, --to-offset, --to-start or --to-end, or give a --watermark")
	case req.Target == nil && (given("topic") || given("partition") || given("step")):
		return req, usagef("--topic, --partition and --step choose the positions to move; --watermark is always for the whole application")
	case f.toOffset < 0:
		return req, usagef("--to-offset cannot be %d", f.toOffset)
	case given("topic") && len(f.Topics) == 0: // An unset shell variable must not select them all.
		return req, usagef("--topic needs the name of a topic")
	}
	for _, number := range f.Partitions {
		if number < 0 {
			return req, usagef("--partition cannot be %d", number)
		}
	}
	for _, topic := range f.Topics {
		if err := checkTopicName("--topic", topic); err != nil {
			return req, err
		}
	}
	return req, nil
}

func (t *target) seek(ctx context.Context, f *seekFlags, req process.Seek) error {
	client, err := t.connect(ctx)
	if err != nil {
		return err
	}
	client.Close()
	access, err := t.access()
	if err != nil {
		return err
	}
	if len(f.sources.servers) > 0 || f.sources.config != "" {
		if req.Sources, err = f.sources.connect(ctx); err != nil {
			return err
		}
		defer req.Sources.Close()
	}
	asks := !f.dryRun && !f.yes
	switch {
	case asks && !t.canAsk():
		return usagef("there is no terminal to ask on; --dry-run shows what would change, and --yes changes it")
	case asks:
		req.Confirm = t.askToSeek
	case !f.dryRun:
		req.Confirm = func(context.Context, process.Sought) error { return nil }
	}
	sought, err := access.Seek(ctx, req)
	report := newSeekReport(t.id, sought, f.dryRun)
	switch {
	case err != nil:
		return err
	case t.json:
		return t.printJSON(report)
	case f.dryRun:
		return t.print(report.text() + "This was a dry run: nothing has changed.\n")
	case !asks:
		if err := t.print(report.text()); err != nil {
			return err
		}
	}
	return t.print("Application " + t.id + " goes on from there at its next start.\n")
}

func (t *target) askToSeek(ctx context.Context, sought process.Sought) error {
	t.bar.Clear()
	yes, err := t.confirm(ctx, newSeekReport(t.id, sought, false).text()+"Change application "+t.id+"?")
	if err == nil && !yes {
		err = errors.New("nothing was changed")
	}
	return err
}
