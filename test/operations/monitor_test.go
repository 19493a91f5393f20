package operations

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/weirstream/weir/internal/status/monitor"
	"github.com/weirstream/weir/kafkaio"
	"github.com/weirstream/weir/runner"
	"github.com/weirstream/weir/test/internal/harness"
	"github.com/weirstream/weir/test/internal/page"
	"github.com/weirstream/weir/test/internal/steps"
)

func init() { steps.Declare(recordKey) }

func recordKey(r kafkaio.Record) (string, int) { return string(r.Value), 1 }

func TestTheStatusHasEachStepUnderItsNameWithItsCountsAndMaskedFailures(t *testing.T) {
	harness.EachParallelism(t, func(t *testing.T, j *harness.Job) {
		w := attachMonitor(j)
		page.CheckedNumbers(j)
		j.Run()
		s := w.status()
		page.RequireCheckedNumbers(t, s)
		if s.Phase != monitor.Finished || s.Progress == nil || *s.Progress != 1 || s.Commits == 0 || len(s.Slots) != j.Opts.Parallelism {
			t.Errorf("the finished job's status is %+v", s)
		}
		recent := page.StepNamed(s, "Check").Recent
		if len(recent) != 5 {
			t.Fatalf("got %d recent failures, want 5", len(recent))
		}
		for _, f := range recent {
			if f.Origin == nil || !strings.HasPrefix(*f.Origin, "number 1") || f.Input != "masked" || f.Message != "too large" {
				t.Errorf("a recent failure is %+v", f)
			}
		}
	})
}

func TestAFlattenAndAGroupNameTheInputAndSlotThatHoldThem(t *testing.T) {
	j := harness.NewJob(t, 4)
	busy, silent, w := j.CreateTopic("busy", 4), j.CreateTopic("silent", 1), attachMonitor(j)
	read := func(name string, u harness.Topic) beam.PCollection {
		return kafkaio.Read(j.S.Scope(name), j.Cluster(), u.Name, kafkaio.IdleTimeout(time.Hour))
	}
	both := beam.Flatten(j.S.Scope("Merge"), read("Busy", busy), read("Silent", silent))
	beam.GroupByKey(j.S.Scope("Group"), steps.Fixed(j.S, time.Minute, beam.ParDo(j.S, recordKey, both)))
	for partition := range 4 {
		busy.WriteText(partition, "a", "b")
	}
	defer j.Stream()()

	reason := "partition 0 of topic " + silent.Name + " has given no record yet"
	s := w.await("the silent topic to be named", func(s monitor.Status) bool {
		merge, group := page.StepNamed(s, "Merge"), page.StepNamed(s, "Group")
		return merge.Records == 8 && len(s.Sources) == 5 && merge.Held != nil && merge.Held.Reason == reason && group.Held != nil && group.Held.Reason == reason
	})
	owner := s.Sources[slices.IndexFunc(s.Sources, func(source monitor.Source) bool { return source.Topic == silent.Name })].Slot
	merge, group := page.StepNamed(s, "Merge").Held, page.StepNamed(s, "Group").Held
	if !strings.HasPrefix(s.Steps[merge.Input].Name, "Silent/") || merge.Slot != owner {
		t.Errorf("the Flatten is held by %q in slot %d, want the silent read in slot %d", s.Steps[merge.Input].Name, merge.Slot, owner)
	}
	if s.Steps[group.Input].Kind != "window" || group.Slot != owner || group.Origin != merge.Input {
		t.Errorf("the grouping's hold is %+v, want its input in slot %d, from step %d", group, owner, merge.Input)
	}

	silent.WriteText(0, "c")
	w.await("the watermark to move", func(s monitor.Status) bool { return page.StepNamed(s, "Group").Watermark.State == "at" })
}

func TestTheLagOfASlotThatIsStuckInUserCodeStillShows(t *testing.T) {
	j := harness.NewJob(t, 1)
	in, w, release := j.CreateTopic("in", 1), attachMonitor(j), make(chan struct{})
	j.Tap(kafkaio.Read(j.S, j.Cluster(), in.Name), func(_ context.Context, r any) {
		if string(r.(kafkaio.Record).Value) == "stuck" {
			<-release
		}
	})
	in.WriteText(0, "first")
	defer j.Stream()()
	j.AwaitNoLag(in)
	in.WriteText(0, "stuck", "b", "c")
	lagIs := func(want int64) func(monitor.Status) bool {
		return func(s monitor.Status) bool {
			last := len(s.History) - 1
			return len(s.Sources) == 1 && s.Sources[0].Lag != nil && *s.Sources[0].Lag == want && last >= 0 && s.History[last].Lag != nil && *s.History[last].Lag == want
		}
	}
	func() {
		defer close(release)
		w.await("a lag of three", lagIs(3))
	}()
	w.await("no lag", lagIs(0))
}

func TestEachCopyKnowsTheOwnersAndCountsItsRestore(t *testing.T) {
	j := harness.NewJob(t, 4)
	in := j.CreateTopic("in", 4)
	kafkaio.Read(j.S, j.Cluster(), in.Name)
	in.WriteText(0, "a")
	first := attachMonitor(j)
	defer j.Stream()()
	j.AwaitNoLag(in)
	second := attachMonitor(j)
	defer j.Stream()()

	for _, w := range []monitorClient{first, second} {
		w.await("two slots here and two elsewhere", func(s monitor.Status) bool {
			local := 0
			for _, slot := range s.Slots {
				if slot.State != "running" || slot.Owner == "" {
					return false
				} else if slot.Local {
					local++
				}
			}
			return local == 2
		})
	}
	if restored := second.series()[`weir_restored_offsets_total{}`]; restored == 0 {
		t.Error("the second copy has counted no restore")
	}
}

func TestHealthAndReadinessFollowTheRun(t *testing.T) {
	j := harness.NewJob(t, 1)
	w := attachMonitor(j)
	codes := func() [2]int {
		health, _ := w.get("/healthz")
		ready, _ := w.get("/readyz")
		return [2]int{health, ready}
	}
	const ok, not = http.StatusOK, http.StatusServiceUnavailable
	got := [3][2]int{codes()}
	var twice error
	beam.ParDo(j.S, &steps.Faulty{In: "ProcessElement", By: "error"}, j.Tap(steps.Numbers(j.S, 1), func(ctx context.Context, _ any) {
		got[1] = codes()
		other, _ := beam.NewPipelineWithRoot()
		beam.Impulse(other.Root())
		_, twice = runner.Run(ctx, other, runner.Options{Monitor: j.Opts.Monitor})
	}))
	j.Fails("out of cheese")
	got[2] = codes()
	if got != [3][2]int{{ok, not}, {ok, ok}, {not, not}} {
		t.Errorf("before, during and after a failing run the checks gave %v", got)
	}
	if running := w.series()[`weir_slots{state="running"}`]; running != 0 {
		t.Errorf("the failed run has %v running slots", running)
	}
	harness.RequireError(t, twice, "in use by another run")
	if s := w.status(); !strings.Contains(s.Error, "out of cheese") {
		t.Errorf("the status has the error %q", s.Error)
	}
}
