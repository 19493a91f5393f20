package process

import (
	"context"
	"errors"
	"fmt"

	"github.com/weirstream/weir/internal/app/admin"
	"github.com/weirstream/weir/internal/app/config"
	"github.com/weirstream/weir/internal/engine/migrate"
	"github.com/weirstream/weir/internal/kafka/spec"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/state"
	"github.com/weirstream/weir/internal/wire"
)

// Forecast is what a start would do.
type Forecast struct {
	migrate.Report
	// New is set if the application has yet to have its topics.
	New bool
	// Migrates is set if the state would be rewritten, and Joins if the copies that have stored it could run on beside the new one.
	Migrates, Joins bool
}

// Check does all that a start would do to the state, but writes nothing to Kafka and joins no group. The disk must be its own.
func Check(ctx context.Context, pipeline *plan.Plan, opts config.Options, cluster spec.Cluster, disk *state.Disk) (f Forecast, err error) {
	p := newProcess(Job{Plan: pipeline}, opts, cluster, disk)
	if p.client, err = p.clients.connect(ctx); err != nil {
		return f, err
	}
	defer p.client.Close()
	if p.users, err = inspectUserTopics(ctx, p.client, p.clients, pipeline); err != nil {
		return f, err
	}
	lookUp, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	var found bool
	if p.topics, found, err = admin.FindTopics(lookUp, p.client, opts.ApplicationID); !found {
		return Forecast{New: true}, err
	}
	app := p.stored(ctx)
	progress := app.showProgress(func(*wire.Migration) {})
	source, stop := app.readAhead()
	defer stop()
	// The inboxes of a running application are gone before they could be read. They have only what the manifests describe.
	m, err := app.survey(source)
	if err != nil {
		return f, fmt.Errorf("reading the state: %w", err)
	}
	f = Forecast{Report: m.Report, Migrates: m.Needed, Joins: m.Joins}
	refusals := []error{p.checkSlots()}
	if m.Needed && m.Refused() == nil {
		refusals = append(refusals, app.write(m, migrate.Discard{}, progress))
	}
	for _, err := range refusals {
		if refusal, ok := errors.AsType[*migrate.Refusal](err); ok {
			f.Refusals = append(f.Refusals, refusal.Reasons...)
		} else if _, stale := errors.AsType[*staleError](err); err != nil && !stale {
			return f, err
		}
	}
	return f, nil
}
