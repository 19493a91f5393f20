package weirtest

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/weirstream/weir/internal/compose/witness"
	"github.com/weirstream/weir/internal/engine/migrate"
	"github.com/weirstream/weir/internal/engine/sim"
	"github.com/weirstream/weir/internal/gosdk"
	"github.com/weirstream/weir/internal/kafka/spec"
	"github.com/weirstream/weir/internal/model/window"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/kafkaio"
)

// Pipeline adds a pipeline's steps to a scope. Under a [Driver] the cluster is a
// placeholder: every topic is one of the driver's, whatever cluster a step names.
type Pipeline func(s beam.Scope, cluster kafkaio.Cluster)

// Driver runs a pipeline on Weir's engine, with topics in memory and a clock of its own. It
// opens no connection and never sleeps. Each call returns once the pipeline has done all that it can.
//
// The pipeline starts at the first call that needs a result or moves time. So the
// records put before that are what the topics held at the start.
//
// A mistake, such as a misspelt topic, fails the test. So does a failure of the
// job, unless the test asks for it with [Driver.Err]. Use a Driver only on
// the goroutine of its test. Several may run in parallel.
type Driver struct {
	t        testing.TB
	ctx      context.Context
	pipeline Pipeline
	broker   *broker
	slots    *sim.Manual
	topics   topics
	resumed  map[letterPlace]bool

	started, ended bool
	// failure is why the job has stopped, and expected is set once Err has returned it.
	failure  error
	expected bool
}

// mostRounds is where work that never ends is given up, after a few seconds.
const mostRounds = 100_000

// NewDriver builds a pipeline, and fails the test if Weir refuses it. It needs no TestMain, and stops with the test.
func NewDriver(t testing.TB, pipeline Pipeline, opts ...Option) *Driver {
	t.Helper()
	chosen, err := collectOptions(opts)
	if err != nil {
		t.Fatalf("weirtest: %v", err)
	}
	d := &Driver{t: t, pipeline: pipeline, topics: newTopics(), resumed: map[letterPlace]bool{}}
	d.broker = &broker{options: chosen, now: d.Now}
	d.ctx = witness.WithoutPauses(spec.WithStandIn(t.Context(), d.broker))
	planned := d.plan()
	if err := d.topics.checkUsed(chosen.partitionsOf); err != nil {
		t.Fatalf("weirtest: Partitions: %v", err)
	}
	d.slots = sim.NewManual(sim.Config{
		Plan: planned, Harness: gosdk.InProcess{}, Slots: chosen.slots, MaxSteps: mostRounds, TimerTime: d.timerTime,
		Log: slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn})),
	}, d.broker, window.At(chosen.start))
	t.Cleanup(d.close)
	return d
}

func (d *Driver) plan() *plan.Plan {
	d.t.Helper()
	initBeam()
	p, s := beam.NewPipelineWithRoot()
	// No connection can be made to port 0, even by code that the driver does not stand in for.
	d.pipeline(s, kafkaio.Cluster{BootstrapServers: []string{"127.0.0.1:0"}})
	planned, err := gosdk.PlanOffline(d.ctx, p)
	if err == nil {
		err = checkLoops(planned)
	}
	if err != nil {
		d.t.Fatalf("weirtest: Weir refuses the pipeline: %v", err)
	}
	d.topics.learn(planned)
	allowLead(planned, d.broker.lead)
	return planned
}

// Start starts the pipeline, unless it runs already. From then on each record is processed as it is put.
// A test needs it only if nothing else comes between the records that are there at the start and the later ones.
func (d *Driver) Start() {
	d.t.Helper()
	d.catchUp()
}

// Restart lets the pipeline finish its work, stops it, and builds it anew. Of the old one only
// what it has committed to Kafka is left. The new one starts as the first did, so the records
// put until then are those that came while it was down. The clock goes on where it was.
func (d *Driver) Restart() {
	d.t.Helper()
	d.RestartWith(d.pipeline)
}

// RestartWith is [Driver.Restart] with a changed pipeline, as in a deploy. The state is migrated
// as the runner would. If the pipeline cannot continue from it, the job fails.
func (d *Driver) RestartWith(pipeline Pipeline, changes ...Change) {
	d.t.Helper()
	d.catchUp()
	if err := d.slots.Stop(d.ctx); err != nil {
		d.t.Fatalf("weirtest: stopping the pipeline: %v", err)
	}
	d.pipeline, d.started, d.failure, d.expected = pipeline, false, nil, false
	var orders migrate.Orders
	for _, change := range changes {
		orders.Drop, orders.Rename = append(orders.Drop, change.drop...), append(orders.Rename, change.rename...)
	}
	planned := d.plan()
	d.run(func(ctx context.Context) error { return d.slots.Replace(ctx, planned, orders) })
}

// Change is what the runner's flags would allow a deploy to do to the state.
type Change struct{ drop, rename []string }

// DropState is --weir_drop_state.
func DropState(name string) Change { return Change{drop: []string{name}} }

// RenameState is --weir_rename_state.
func RenameState(oldName, newName string) Change {
	return Change{rename: []string{oldName + "=" + newName}}
}

// Err returns the error at which the job has stopped, or nil. It must be the next call after the one
// that makes the job fail, apart from those that put records; otherwise the failure fails the test.
// The test may then read what was committed before the failure, put records, and restart.
func (d *Driver) Err() error {
	d.start()
	d.expected = d.failure != nil
	return d.failure
}

func (d *Driver) start() {
	if !d.started {
		d.started = true
		d.run(d.slots.Drain)
	}
}

// catchUp leaves a pipeline that has done all it can, or whose failure the test knows of.
func (d *Driver) catchUp() {
	d.t.Helper()
	d.start()
	if d.failure != nil && !d.expected {
		d.expected = true // It is reported once.
		d.t.Fatalf(unexpectedFailure, d.failure)
	}
}

const unexpectedFailure = "weirtest: the job failed: %v\n(a test that expects this calls Driver.Err)"

// run does work unless the job has failed, and stops the job if the work fails.
func (d *Driver) run(work func(context.Context) error) {
	if d.failure != nil {
		return
	}
	err := work(d.ctx)
	if errors.Is(err, sim.ErrEndless) {
		err = fmt.Errorf("%w: look for a record that goes round for ever in a topic that the pipeline both reads and writes", err)
	}
	if err != nil {
		d.failure = errors.Join(err, d.slots.Stop(d.ctx))
	}
}

func (d *Driver) close() {
	if d.failure != nil && !d.expected {
		d.t.Errorf(unexpectedFailure, d.failure)
	}
	// The test's context has ended by now.
	if err := d.slots.Stop(context.WithoutCancel(d.ctx)); err != nil {
		d.t.Errorf("weirtest: stopping the pipeline: %v", err)
	}
}
