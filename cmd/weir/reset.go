package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/weirstream/weir/internal/app/admin"
	"github.com/weirstream/weir/internal/status/terminal"
)

const outputsStay = "Input and output topics keep their records, so a new run starts over and writes its output again.\n"

type resetFlags struct {
	stateDir    string
	yes, dryRun bool
}

func (t *target) resetCommand() *cobra.Command {
	var f resetFlags
	cmd := &cobra.Command{
		Use:   "reset",
		Short: "Remove an application's internal topics, group and local state",
		Long: `Remove an application's two internal topics, its consumer group and its state on this machine.
It lists them and asks first. It refuses while a process of the application is running, and
if a topic or group of that name is not Weir's. If it is interrupted, run it again.

` + outputsStay,
		Example: `  weir app reset --bootstrap-servers localhost:9092 --application-id orders
  weir app reset --bootstrap-servers localhost:9092 --application-id orders --state-dir /var/lib/weir --yes`,
		Args: cobra.NoArgs,
	}
	cmd.RunE = run(func(ctx context.Context, _ []string) error {
		if f.stateDir == "" && cmd.Flags().Changed("state-dir") { // An unset shell variable gives this.
			return usagef("--state-dir needs a directory")
		}
		return t.reset(ctx, f)
	})
	flags := cmd.Flags()
	flags.StringVar(&f.stateDir, "state-dir", "", "the `directory` that the pipeline has as --weir_state_dir (default: the runner's)")
	flags.BoolVar(&f.yes, "yes", false, "do not ask")
	flags.BoolVar(&f.dryRun, "dry-run", false, "list what would be removed, and change nothing")
	must(cmd.MarkFlagDirname("state-dir"))
	return cmd
}

func (t *target) reset(ctx context.Context, f resetFlags) error {
	client, err := t.connect(ctx)
	if err != nil {
		return err
	}
	defer client.Close()
	plan, err := admin.PlanReset(ctx, client, t.id, f.stateDir)
	if err != nil {
		return err
	}
	for _, left := range plan.Left {
		t.notef("leaving %s: %s", left.Path, left.Reason)
	}
	if f.dryRun || len(plan.Items) == 0 {
		return t.printReset(plan, f.dryRun)
	}
	if !f.yes {
		if err := t.askToReset(ctx, plan); err != nil {
			return err
		}
	}
	removed, err := plan.Run(ctx)
	if err == nil {
		return t.printReset(plan, false)
	}
	if len(removed) == 0 {
		return err
	}
	for _, item := range removed {
		t.notef("removed %s %s", item.Kind, item.Name)
	}
	status := exitFailed
	if ctx.Err() != nil {
		status, err = exitInterrupted, errInterrupted
	}
	return exitError{status, fmt.Errorf("the reset is not complete, and it is safe to run again: %w", err)}
}

func (t *target) askToReset(ctx context.Context, plan *admin.Reset) error {
	if !t.canAsk() {
		return usagef("there is no terminal to ask on; --dry-run lists what would be removed, and --yes removes it")
	}
	yes, err := t.confirm(ctx, "This removes, for good:\n"+itemList(plan.Items)+outputsStay+"Reset application "+t.id+"?")
	if err == nil && !yes {
		err = errors.New("nothing was removed")
	}
	return err
}

func itemList(items []admin.Item) string {
	var table terminal.Table
	for _, item := range items {
		table.Add("", string(item.Kind), item.Name)
	}
	return table.Page()
}

// resetReport is a public contract.
type resetReport struct {
	ID      string        `json:"application_id"`
	DryRun  bool          `json:"dry_run"`
	Removed []removedItem `json:"removed"`
	Left    []leftPath    `json:"left"`
}

type removedItem struct {
	Kind admin.Kind `json:"kind"`
	Name string     `json:"name"`
}

type leftPath struct {
	Path   string `json:"path"`
	Reason string `json:"reason"`
}

func (t *target) printReset(plan *admin.Reset, dryRun bool) error {
	switch {
	case t.json:
		r := resetReport{t.id, dryRun, []removedItem{}, []leftPath{}}
		for _, item := range plan.Items {
			r.Removed = append(r.Removed, removedItem{item.Kind, item.Name})
		}
		for _, left := range plan.Left {
			r.Left = append(r.Left, leftPath(left))
		}
		return t.printJSON(r)
	case len(plan.Items) == 0:
		return t.print("Application " + t.id + " has nothing to remove.\n")
	case dryRun:
		return t.print("Would remove:\n" + itemList(plan.Items) + outputsStay)
	}
	return t.print("Removed:\n" + itemList(plan.Items) + outputsStay)
}
