package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/weirstream/weir/internal/app/admin"
)

const drainIsFinal = `A drain is final. The application stops reading, closes every window with what it has so far,
fires its timers and finishes. It never runs again, unless it is reset.
A timer that always sets itself again keeps the drain from ending.
`

type drainFlags struct{ yes, noWait bool }

func (t *target) drainCommand() *cobra.Command {
	var f drainFlags
	cmd := &cobra.Command{
		Use:   "drain",
		Short: "Make an application stop reading, close its windows and finish",
		Long: drainIsFinal + `
It asks first, and then waits for the end. A stopped application drains at its next start.
An interrupt ends only the wait: run the command again to go on waiting.`,
		Example: `  weir app drain --bootstrap-servers localhost:9092 --application-id orders
  weir app drain --bootstrap-servers localhost:9092 --application-id orders --yes --no-wait`,
		Args: cobra.NoArgs,
		RunE: run(func(ctx context.Context, _ []string) error { return t.drain(ctx, f) }),
	}
	cmd.Flags().BoolVar(&f.yes, "yes", false, "do not ask")
	cmd.Flags().BoolVar(&f.noWait, "no-wait", false, "return once the drain is requested")
	return cmd
}

func (t *target) drain(ctx context.Context, f drainFlags) error {
	client, err := t.connect(ctx, admin.DrainOptions(t.id)...)
	if err != nil {
		return err
	}
	defer client.Close()
	plan, err := admin.PlanDrain(ctx, client, t.id)
	if err != nil {
		return err
	}
	status := plan.Status
	switch {
	case status.State == admin.NeverStarted:
		return fmt.Errorf("application %s has never started, so it has nothing to drain", t.id)
	case status.State == admin.Finished:
		return t.printDrain(status)
	case !status.DrainRequested:
		if err := t.askToDrain(ctx, f.yes); err != nil {
			return err
		}
		if err := plan.Request(ctx); err != nil {
			return err
		}
		status.DrainRequested = true
	case status.DrainsUnevenly():
		if err := plan.Request(ctx); err != nil {
			return err
		}
	}
	if !f.noWait {
		if status, err = t.awaitDrain(ctx, plan); err != nil {
			return err
		}
	}
	return t.printDrain(status)
}

func (t *target) askToDrain(ctx context.Context, yes bool) error {
	if yes {
		return nil
	}
	if !t.canAsk() {
		return usagef("there is no terminal to ask on; a drain is final, and --yes requests it")
	}
	yes, err := t.confirm(ctx, drainIsFinal+"Drain application "+t.id+"?")
	if err == nil && !yes {
		err = errors.New("no drain was requested")
	}
	return err
}

// drainReport is a public contract.
type drainReport struct {
	ID             string `json:"application_id"`
	DrainRequested bool   `json:"drain_requested"`
	Finished       bool   `json:"finished"`
}

func (t *target) printDrain(s admin.Status) error {
	var outcome string
	switch finished := s.State == admin.Finished; {
	case t.json:
		return t.printJSON(drainReport{t.id, s.DrainRequested, finished})
	case finished && s.DrainRequested:
		outcome = "is drained: it has finished in " + allSlots(len(s.Slots))
	case finished:
		outcome = "has finished by itself, so it has nothing to drain"
	case s.State == admin.Stopped:
		outcome = "is stopped, and will drain at its next start"
	default:
		outcome = "is draining; 'weir app status' shows how far it is"
	}
	return t.print("Application " + t.id + " " + outcome + ".\n")
}

func allSlots(count int) string {
	if count == 1 {
		return "its one slot"
	}
	return "all of its " + plural(int64(count), "slot")
}
