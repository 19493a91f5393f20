package test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/google/go-cmp/cmp"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/internal/status/monitor"
	"github.com/weirstream/weir/kafkaio"
	"github.com/weirstream/weir/runner"
)

var (
	numberOrigin = weir.OriginFn(func(n int) string { return fmt.Sprint("number ", n) })
	maskedNumber = weir.InputFn(func(int) string { return "masked" })
	timesTen     = weir.MapFn(func(n int) (int, error) { return 10 * n, nil })
	smallOnly    = weir.FilterFn(func(n int) (bool, error) {
		if n >= 120 {
			return false, errors.New("too large")
		}
		return n > 0, nil
	})
)

func init() { declare(recordKey) }

func recordKey(r kafkaio.Record) (string, int) { return string(r.Value), 1 }

// checkedNumbers has 20 numbers, of which 8 fail, 1 is dropped and 11 are summed.
func checkedNumbers(j *job) {
	in := weir.Of[int](j.s, numbers(j.s, 20)).WithOrigin(numberOrigin)
	res := weir.Apply(weir.Apply(in, "Scale", timesTen), "Check", smallOnly, maskedNumber).Result()
	j.expect(beam.CombinePerKey(j.s.Scope("Sum"), add, keyed(j.s.Scope("Key"), 1, res.Output)), "0: 660")
	beam.Reshuffle(j.s.Scope("Letters"), res.Failures)
}

func requireCheckedNumbers(t *testing.T, s monitor.Status) {
	t.Helper()
	var got []string
	for _, name := range []string{"Scale", "Check", "Key", "Sum", "weir.Failures", "Letters"} {
		step := stepNamed(s, name)
		if len(step.Inputs) == 0 {
			t.Fatalf("no step %q with an input in %+v", name, s.Steps)
		}
		got = append(got, fmt.Sprintf("%s %s after %s: %d in, %d failed, %s", step.Kind, name, s.Steps[step.Inputs[0]].Kind, step.Records, step.Failures, step.Watermark.State))
	}
	if diff := cmp.Diff([]string{
		"step Scale after reshuffle: 20 in, 0 failed, final", "step Check after step: 20 in, 8 failed, final",
		"step Key after step: 11 in, 0 failed, final", "combine Sum after step: 11 in, 0 failed, final",
		"flatten weir.Failures after step: 8 in, 0 failed, final", "reshuffle Letters after flatten: 8 in, 0 failed, final",
	}, got); diff != "" {
		t.Errorf("steps (-want +got):\n%s", diff)
	}
}

func TestTheStatusHasEachStepUnderItsNameWithItsCountsAndMaskedFailures(t *testing.T) {
	eachParallelism(t, func(t *testing.T, j *job) {
		w := j.monitor()
		checkedNumbers(j)
		j.run()
		s := w.status()
		requireCheckedNumbers(t, s)
		if s.Phase != monitor.Finished || s.Progress == nil || *s.Progress != 1 || s.Commits == 0 || len(s.Slots) != j.opts.Parallelism {
			t.Errorf("the finished job's status is %+v", s)
		}
		recent := stepNamed(s, "Check").Recent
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
	j := newJob(t, 4)
	busy, silent, w := j.topic("busy", 4), j.topic("silent", 1), j.monitor()
	read := func(name string, u userTopic) beam.PCollection {
		return kafkaio.Read(j.s.Scope(name), j.cluster(), u.name, kafkaio.IdleTimeout(time.Hour))
	}
	both := beam.Flatten(j.s.Scope("Merge"), read("Busy", busy), read("Silent", silent))
	beam.GroupByKey(j.s.Scope("Group"), fixed(j.s, time.Minute, beam.ParDo(j.s, recordKey, both)))
	for partition := range 4 {
		busy.writeText(partition, "a", "b")
	}
	defer j.stream()()

	reason := "partition 0 of topic " + silent.name + " has given no record yet"
	s := w.await("the silent topic to be named", func(s monitor.Status) bool {
		merge, group := stepNamed(s, "Merge"), stepNamed(s, "Group")
		return merge.Records == 8 && len(s.Sources) == 5 && merge.Held != nil && merge.Held.Reason == reason && group.Held != nil && group.Held.Reason == reason
	})
	owner := s.Sources[slices.IndexFunc(s.Sources, func(source monitor.Source) bool { return source.Topic == silent.name })].Slot
	merge, group := stepNamed(s, "Merge").Held, stepNamed(s, "Group").Held
	if !strings.HasPrefix(s.Steps[merge.Input].Name, "Silent/") || merge.Slot != owner {
		t.Errorf("the Flatten is held by %q in slot %d, want the silent read in slot %d", s.Steps[merge.Input].Name, merge.Slot, owner)
	}
	if s.Steps[group.Input].Kind != "window" || group.Slot != owner || group.Origin != merge.Input {
		t.Errorf("the grouping's hold is %+v, want its input in slot %d, from step %d", group, owner, merge.Input)
	}

	silent.writeText(0, "c")
	w.await("the watermark to move", func(s monitor.Status) bool { return stepNamed(s, "Group").Watermark.State == "at" })
}

func TestTheLagOfASlotThatIsStuckInUserCodeStillShows(t *testing.T) {
	j := newJob(t, 1)
	in, w, release := j.topic("in", 1), j.monitor(), make(chan struct{})
	j.tap(kafkaio.Read(j.s, j.cluster(), in.name), func(_ context.Context, r any) {
		if string(r.(kafkaio.Record).Value) == "stuck" {
			<-release
		}
	})
	in.writeText(0, "first")
	defer j.stream()()
	j.awaitNoLag(in)
	in.writeText(0, "stuck", "b", "c")
	lagIs := func(want int64) func(monitor.Status) bool {
		return func(s monitor.Status) bool {
			last := len(s.History) - 1
			return len(s.Sources) == 1 && s.Sources[0].Lag == want && last >= 0 && s.History[last].Lag != nil && *s.History[last].Lag == want
		}
	}
	func() {
		defer close(release)
		w.await("a lag of three", lagIs(3))
	}()
	w.await("no lag", lagIs(0))
}

func TestEachCopyKnowsTheOwnersAndCountsItsRestore(t *testing.T) {
	j := newJob(t, 4)
	in := j.topic("in", 4)
	kafkaio.Read(j.s, j.cluster(), in.name)
	in.writeText(0, "a")
	first := j.monitor()
	defer j.stream()()
	j.awaitNoLag(in)
	second := j.monitor()
	defer j.stream()()

	for _, w := range []watcher{first, second} {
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
	j := newJob(t, 1)
	w := j.monitor()
	codes := func() [2]int {
		health, _ := w.get("/healthz")
		ready, _ := w.get("/readyz")
		return [2]int{health, ready}
	}
	const ok, not = http.StatusOK, http.StatusServiceUnavailable
	got := [3][2]int{codes()}
	var twice error
	beam.ParDo(j.s, &faulty{"ProcessElement", "error"}, j.tap(numbers(j.s, 1), func(ctx context.Context, _ any) {
		got[1] = codes()
		other, _ := beam.NewPipelineWithRoot()
		beam.Impulse(other.Root())
		_, twice = runner.Run(ctx, other, runner.Options{Monitor: j.opts.Monitor})
	}))
	j.fails("out of cheese")
	if got[2] = codes(); got != [3][2]int{{ok, not}, {ok, ok}, {not, not}} {
		t.Errorf("before, during and after a failing run the checks gave %v", got)
	}
	if running := w.series()[`weir_slots{state="running"}`]; running != 0 {
		t.Errorf("the failed run has %v running slots", running)
	}
	requireError(t, twice, "in use by another run")
	if s := w.status(); !strings.Contains(s.Error, "out of cheese") {
		t.Errorf("the status has the error %q", s.Error)
	}
}
