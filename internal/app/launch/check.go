package launch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/weirstream/weir/internal/app/config"
	"github.com/weirstream/weir/internal/app/process"
	"github.com/weirstream/weir/internal/engine/migrate"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/status/terminal"
)

// Check writes to out what a start with the same options would do, and returns the error at which that would be refused.
func Check(ctx context.Context, pipeline *plan.Plan, opts config.Options, out io.Writer) (err error) {
	if opts.Embedded() {
		return errors.New("--weir_check needs the brokers and the id of an application: the embedded broker keeps no state")
	}
	cluster, err := opts.Cluster()
	if err != nil {
		return err
	}
	// A running copy may have the state directory.
	if opts.StateDir, err = temporaryDir(opts.StateDir); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(opts.StateDir)) }()
	disk, err := openStateDir(opts)
	if err != nil {
		return err
	}
	forecast, err := process.Check(ctx, pipeline, opts, cluster, disk)
	if err = errors.Join(err, disk.Close(false)); err != nil {
		return err
	}
	if _, err := io.WriteString(out, describe(opts.ApplicationID, forecast)); err != nil || len(forecast.Refusals) == 0 {
		return err
	}
	return &migrate.Refusal{Reasons: forecast.Refusals}
}

func describe(id string, f process.Forecast) string {
	if f.New {
		return fmt.Sprintf("Application %s has no state. A start would create it.\n", id)
	}
	var text strings.Builder
	for _, list := range []struct {
		title string
		items []string
	}{
		{"Keeps the state of", f.Kept}, {"Starts with no state", f.Added}, {"Changes", f.Changes}, {"Drops", f.Losses},
		{"Refuses", f.Refusals}, {"Flags that have no effect", f.Unused},
	} {
		if len(list.items) > 0 {
			text.WriteString(list.title + ":\n")
		}
		for _, item := range list.items {
			text.WriteString("  " + terminal.Escape(item) + "\n")
		}
	}
	verdict := "would go on from its state as that is. Copies can be replaced one at a time."
	switch {
	case len(f.Refusals) > 0:
		verdict = "would be refused."
	case f.Migrates:
		verdict = "would migrate its state. Stop all its copies first."
	case !f.Joins:
		verdict = "would go on from its state as that is. Stop all its copies first, since the steps with state differ."
	}
	fmt.Fprintf(&text, "A start of application %s %s\n", id, verdict)
	return text.String()
}
