package operations

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/dlq"
	"github.com/weirstream/weir/internal/status/monitor"
	"github.com/weirstream/weir/kafkaio"
	"github.com/weirstream/weir/test/internal/harness"
	"github.com/weirstream/weir/test/internal/steps"
)

// waiter gives each record's value to its hook.
type waiter struct{ Hook steps.Hook }

func (w *waiter) Process(ctx context.Context, r kafkaio.Record, _ func(string)) error {
	w.Hook.Call(ctx, string(r.Value))
	return nil
}

var (
	waitFor      = weir.StructFn[*waiter]()
	laterByValue = weir.RetryLaterFn(func(r kafkaio.Record) string { return string(r.Value) })
)

// hanger returns a function that does not return for the text "hang", until release is called.
func hanger() (hang func(context.Context, any), release func()) {
	released := make(chan struct{})
	return func(_ context.Context, text any) {
		if text == "hang" {
			<-released
		}
	}, sync.OnceFunc(func() { close(released) })
}

// hangingCharge gives the job the step Charge, which hangs in that way.
func hangingCharge(j *harness.Job, in harness.Topic, options ...weir.Option) (release func()) {
	hang, release := hanger()
	records := weir.Of[kafkaio.Record](j.S, kafkaio.Read(j.S, j.Cluster(), in.Name)).WithOrigin(dlq.KafkaOrigin)
	weir.Apply(records, "Charge", waitFor(&waiter{j.Hook(hang)}), options...).Result()
	return release
}

func TestAStepThatNeverReturnsIsNamedWithItsElementAndFailsTheHealthCheck(t *testing.T) {
	const record = "the record at topic %s, partition 0, offset 1"
	charge := func(options ...weir.Option) func(*harness.Job, harness.Topic) func() {
		return func(j *harness.Job, in harness.Topic) func() { return hangingCharge(j, in, options...) }
	}
	for name, c := range map[string]struct {
		build   func(*harness.Job, harness.Topic) (release func())
		element string
	}{
		"after the read": {charge(), record},
		"concurrent":     {charge(weir.Concurrent(4)), record},
		"with state":     {charge(laterByValue(time.Hour)), "an element that was made of " + record},
		"a plain DoFn behind a shuffle": {func(j *harness.Job, in harness.Topic) func() {
			hang, release := hanger()
			steps.Tap(j.S.Scope("Charge"), beam.Reshuffle(j.S, beam.ParDo(j.S, steps.RecordValue, kafkaio.Read(j.S, j.Cluster(), in.Name))), j.Hook(hang))
			return release
		}, `the element "hang"`},
	} {
		t.Run(name, func(t *testing.T) {
			j := harness.NewJob(t, 2)
			j.Opts.StuckLimit = time.Second
			in, w := j.CreateTopic("in", 1), attachMonitor(j)
			release, element := c.build(j, in), strings.ReplaceAll(c.element, "%s", in.Name)
			in.WriteText(0, "a", "hang", "b")
			defer j.Stream()()
			defer release()

			s := w.await("the call", func(s monitor.Status) bool { return len(s.Calls) == 1 && s.Calls[0].Element != "" })
			call := s.Calls[0]
			if !strings.HasPrefix(s.Steps[call.StepIndex].Name, "Charge") || call.Element != element || !call.Overdue || s.Slots[call.Slot].State != monitor.Stuck {
				t.Errorf("the call is %+v, want one of Charge at %s", call, element)
			}
			if code, body := w.get("/healthz"); code != http.StatusServiceUnavailable || !strings.Contains(body, "Charge") {
				t.Errorf("the health check gives %d %q", code, body)
			}
			if got := w.series()[fmt.Sprintf(`weir_long_call_seconds{slot="%d",step=%q}`, call.Slot, call.Step)]; got < 1 {
				t.Errorf("Prometheus has a call of %v s", got)
			}
			harness.Eventually(t, "the log's line", func() bool {
				return strings.Contains(j.Log.String(), fmt.Sprintf("step=%s element=%q for=", call.Step, element))
			})

			release()
			harness.Eventually(t, "the health check", func() bool { code, _ := w.get("/healthz"); return code == http.StatusOK })
		})
	}
}

func statusListsThePartitionsOfASlotThatHangsBeforeItsFirstCommit(o appCommand) {
	o.Opts.StuckLimit = time.Second
	in := o.CreateTopic("in", 2)
	release := hangingCharge(o.Job, in)
	in.WriteText(0, "hang", "b", "c")
	defer o.Stream()()
	defer release()
	o.awaitStatus("the call, and a lag of three", func(s appStatus) bool {
		return len(s.LongCalls) == 1 && s.LongCalls[0].Element != "" && len(s.Sources) == 2 && s.SourceLag != nil && *s.SourceLag == 3
	})
	o.app("status", 0, "in step Charge, at the record at topic "+in.Name+", partition 0, offset 0.", "  stuck  ", "Lag: 3 records in the sources")
}

func statusShowsTheErrorOfARunThatHasFailed(o appCommand) {
	in := o.CreateTopic("in", 1)
	in.WriteText(0, "a")
	o.Tap(kafkaio.Read(o.S, o.Cluster(), in.Name), func(context.Context, any) { panic("out of cheese") })
	o.Fails("out of cheese")
	o.app("status", 0, "is stopped", " failed at ", "out of cheese")
	if text := o.app("status --json", 0); strings.Contains(text, `"source_lag":0`) {
		o.T.Errorf("a record is unread, and the status is %s", text)
	}
}
