package operations

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/internal/status/monitor"
	"github.com/weirstream/weir/kafkaio"
	"github.com/weirstream/weir/test/internal/harness"
	"github.com/weirstream/weir/test/internal/page"
	"github.com/weirstream/weir/test/internal/steps"
)

// charger fails with the error, if any, that its hook leaves.
type charger struct{ Hook steps.Hook }

func (c *charger) Process(ctx context.Context, in string, emit func(string)) (err error) {
	c.Hook.Call(ctx, &err)
	emit(in)
	return err
}

var charge = weir.StructFn[*charger]()

// chargeDuringAnOutage gives the job the step Charge, with three records, and a dependency that is down until mend is called.
func chargeDuringAnOutage(j *harness.Job, down func(context.Context) error, options ...weir.Option) (mend func()) {
	var mended atomic.Bool
	step := charge(&charger{j.Hook(func(ctx context.Context, err any) {
		if !mended.Load() {
			*err.(*error) = down(ctx)
		}
	})})
	in := j.CreateTopic("in", 1)
	in.WriteText(0, "a", "b", "c")
	texts := weir.Of[string](j.S, beam.ParDo(j.S, steps.RecordValue, kafkaio.Read(j.S, j.Cluster(), in.Name)))
	beam.Reshuffle(j.S.Scope("After"), weir.Apply(texts, "Charge", step, options...).Result().Output)
	return func() { mended.Store(true) }
}

func refused(context.Context) error { return weir.Transient(errors.New("connection <b>refused")) }

var pauseSoon = weir.PauseOnOutage(2, 10*time.Millisecond, 100*time.Millisecond)

func TestRetriesAndTimeOutsShowWhileTheirBundleIsStalled(t *testing.T) {
	j := harness.NewJob(t, 1)
	w := attachMonitor(j)
	silent := func(ctx context.Context) error { <-ctx.Done(); return ctx.Err() }
	mend := chargeDuringAnOutage(j, silent, weir.Timeout(100*time.Millisecond), weir.Retry(1000, 0, 0))
	defer j.Stream()()
	defer mend()

	s := w.await("two retries", func(s monitor.Status) bool { return page.StepNamed(s, "Charge").Retries >= 2 })
	if step := page.StepNamed(s, "Charge"); step.Records != 0 || step.Timeouts < 2 || !strings.Contains(step.LastSetback.Message, "Timeout of 100ms") {
		t.Errorf("the stalled step is %+v", step)
	}
	if got := w.series(); got[`weir_step_retries_total{step="Charge"}`] < 2 || got[`weir_step_timeouts_total{step="Charge"}`] < 2 {
		t.Errorf("Prometheus has %v", got)
	}
	mend()
	w.await("the records", func(s monitor.Status) bool { return page.StepNamed(s, "After").Records == 3 })
}

func TestAPauseShowsForAsLongAsItLasts(t *testing.T) {
	j := harness.NewJob(t, 1)
	w := attachMonitor(j)
	mend := chargeDuringAnOutage(j, refused, pauseSoon)
	defer j.Stream()()

	s := w.await("the pause", func(s monitor.Status) bool { return page.StepNamed(s, "Charge").PausedSlots == 1 })
	if held := page.StepNamed(s, "After").Held; held == nil || s.Steps[held.Origin].Name != "Charge" || held.Reason != "the step is paused for an outage" {
		t.Errorf("the next step is held by %+v", held)
	}
	if got := w.series(); got[`weir_step_paused_slots{step="Charge"}`] != 1 || got[`weir_step_pauses_total{step="Charge"}`] != 1 || got[`weir_step_set_aside_elements{step="Charge"}`] < 2 {
		t.Errorf("Prometheus has %v", got)
	}
	mend()
	w.await("its end", func(s monitor.Status) bool {
		step := page.StepNamed(s, "Charge")
		return step.PausedSlots == 0 && step.SetAside == 0 && step.Pauses == 1 && page.StepNamed(s, "After").Records == 3
	})
}

func statusShowsAPauseAndKeepsItsCounts(o appCommand) {
	mend := chargeDuringAnOutage(o.Job, refused, pauseSoon, weir.Retry(2, 0, 0))
	stop := o.Stream()
	o.awaitStatus("the pause", func(s appStatus) bool { return len(s.Troubles) == 1 && len(s.Troubles[0].PausedIn) == 1 })
	o.app("status", 0, "Step Charge/", "is paused for an outage in 1 of 1 slot.", "  outage  ")
	stop()

	mend()
	defer o.Stream()()
	s := o.awaitStatus("its end", func(s appStatus) bool {
		return len(s.Troubles) == 0 || len(s.Troubles[0].PausedIn) == 0 && s.Troubles[0].SetAside == 0
	})
	if len(s.Troubles) != 1 || s.Troubles[0].Pauses != 1 || s.Troubles[0].Retries < 2 {
		o.T.Errorf("after a restart the troubles are %+v", s.Troubles)
	}
}
