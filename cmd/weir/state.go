package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/app/admin"
	"github.com/weirstream/weir/internal/app/policy"
	"github.com/weirstream/weir/internal/engine/inspect"
	"github.com/weirstream/weir/internal/engine/migrate"
	"github.com/weirstream/weir/internal/state"
)

const defaultStateLimit, largestStateLimit = 10, 100_000

func (t *target) stateCommand() *cobra.Command {
	var q inspect.Query
	cmd := &cobra.Command{
		Use:   "state",
		Short: "Show the size of each step's state, or one key's state, timers and open windows",
		Long: `Show the size of each step's state or, with --key, that key's state, timers and open windows.
It shows what is committed, joins no group and changes nothing, and works while the application runs.
It copies the state that it reads to a temporary directory, under $TMPDIR.`,
		Example: `  weir app state --bootstrap-servers localhost:9092 --application-id orders
  weir app state --bootstrap-servers localhost:9092 --application-id orders --key alice
  weir app state --bootstrap-servers localhost:9092 --application-id orders --step Totals --key '{"Shop": "a", "Till": 2}'`,
		Args: cobra.NoArgs,
	}
	cmd.RunE = run(func(ctx context.Context, _ []string) error {
		switch given := cmd.Flags().Changed; {
		case !given("key") && (given("step") || given("limit")):
			return usagef("--step and --limit need a --key")
		case q.Limit < 1 || q.Limit > largestStateLimit:
			return usagef("--limit must be from 1 to %d, not %d", largestStateLimit, q.Limit)
		}
		client, err := t.connect(ctx)
		if err != nil {
			return err
		}
		defer client.Close()
		if cmd.Flags().Changed("key") {
			return t.showKey(ctx, client, q)
		}
		return t.showSizes(ctx, client)
	})
	flags := cmd.Flags()
	flags.StringVar(&q.Key, "key", "", "show this `key`: a string or a number as it is, and a struct as JSON")
	flags.StringVar(&q.Step, "step", "", "look for the key only in the step with this `name`, or in those of that scope")
	flags.IntVar(&q.Limit, "limit", defaultStateLimit, "show at most this `number` of each list's values, windows or timers")
	return cmd
}

func (t *target) showSizes(ctx context.Context, client *kgo.Client) error {
	if err := admin.Check(ctx, client, t.id); err != nil {
		return err
	}
	var report sizesReport
	err := t.readState(ctx, func(source migrate.Source, slots int) error {
		sizes, err := inspect.Measure(source, slots)
		report = newSizesReport(t.id, slots, sizes)
		return err
	})
	if err != nil {
		return err
	} else if t.json {
		return t.printJSON(report)
	}
	return t.print(report.text())
}

func (t *target) showKey(ctx context.Context, client *kgo.Client, q inspect.Query) error {
	manifest, committed, err := admin.ReadManifest(ctx, client, t.id)
	if err != nil {
		return err
	} else if !committed {
		return fmt.Errorf("application %s has committed nothing yet", t.id)
	}
	var found inspect.Found
	err = t.readState(ctx, func(source migrate.Source, slots int) (err error) {
		found, err = inspect.Find(source, slots, manifest, q)
		return err
	})
	if err != nil {
		return err
	}
	for _, reason := range found.Unasked {
		t.notef("%s", reason)
	}
	if t.json {
		return t.printJSON(keyReport{t.id, q.Key, found.Asked, append([]inspect.KeyState{}, found.States...)})
	}
	if len(found.States) == 0 {
		return t.print(escapedf("The key %q has no state in %s.", q.Key, strings.Join(found.Asked, ", ")))
	}
	return t.print(keyText(found.States))
}

// readState lends the committed state, by way of a local store that is removed afterwards.
func (t *target) readState(ctx context.Context, read func(source migrate.Source, slots int) error) (err error) {
	access, err := t.access()
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "weir-state-")
	if err != nil {
		return fmt.Errorf("making a temporary directory for the state; set TMPDIR to another place: %w", err)
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	disk, err := state.OpenDiskWithin(policy.Memory(access.Options.MemoryBudget).Divide(1, 1).Store, dir, access.Options.Logger)
	if err != nil {
		return err
	}
	return errors.Join(access.ReadState(ctx, disk, read), disk.Close(false))
}
