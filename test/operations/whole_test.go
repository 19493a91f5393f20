package operations

import (
	"errors"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/internal/status/monitor"
	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/kafkaio"
	"github.com/weirstream/weir/test/internal/harness"
	"github.com/weirstream/weir/test/internal/page"
	"github.com/weirstream/weir/test/internal/steps"
)

// longError has its reason after 10,000 characters.
var longError = "while parsing " + strings.Repeat("so much ", 1250) + "the reason"

var (
	parseLine = weir.MapFn(func(r kafkaio.Record) (string, error) {
		switch line := string(r.Value); {
		case strings.Contains(line, "long"):
			return "", errors.New(longError)
		case strings.Contains(line, "bad"):
			return "", errors.New("refused")
		default:
			return line, nil
		}
	})
	maskRecord = weir.InputFn(func(kafkaio.Record) string { return "masked" })
)

// parsedLines gives the job the step Parse, which fails on "bad" and on "long", and returns its topic.
func parsedLines(j *harness.Job, partitions int, options ...weir.Option) harness.Topic {
	in := j.CreateTopic("in", partitions)
	weir.Apply(weir.Of[kafkaio.Record](j.S, kafkaio.Read(j.S, j.Cluster(), in.Name)), "Parse", parseLine, options...).Result()
	return in
}

// remotePartition waits until the monitor's copy shares the slots with another, and returns a partition of that one.
func (w monitorClient) remotePartition() int {
	w.t.Helper()
	isRemote := func(s monitor.Status) func(monitor.Source) bool {
		return func(source monitor.Source) bool {
			return !s.Slots[source.Slot].Local && s.Slots[source.Slot].State == monitor.Working
		}
	}
	s := w.await("a slot in each copy", func(s monitor.Status) bool {
		return slices.ContainsFunc(s.Sources, isRemote(s)) && slices.ContainsFunc(s.Slots, func(slot monitor.Slot) bool { return slot.Local })
	})
	return int(s.Sources[slices.IndexFunc(s.Sources, isRemote(s))].Partition)
}

func (w monitorClient) awaitParsed(records, failures int64) monitor.Status {
	w.t.Helper()
	return w.await("the counts of Parse", func(s monitor.Status) bool {
		step := page.StepNamed(s, "Parse")
		return step.Records == records && step.Failures == failures && len(s.Slots) > 0 && len(s.Uncounted) == 0
	})
}

func TestEachCopyShowsTheWholeApplicationThroughMovesRestartsAndARescale(t *testing.T) {
	j := harness.NewJob(t, 2)
	in := parsedLines(j, 2)
	first := attachMonitor(j)
	stopFirst := j.Stream()
	first.awaitParsed(0, 0)
	second := attachMonitor(j)
	stopSecond := j.Stream()

	partition := first.remotePartition()
	in.WriteText(partition, slices.Concat(slices.Repeat([]string{"good"}, 70), slices.Repeat([]string{"bad"}, 30))...)
	first.awaitParsed(100, 30)
	first.await("the other copy's rate and failures", func(s monitor.Status) bool {
		step := page.StepNamed(s, "Parse")
		return len(step.Recent) == 5 && slices.ContainsFunc(s.History, func(sample monitor.Sample) bool { return sample.Rate > 0 })
	})
	const failures = `weir_step_failures_total{step="Parse"}`
	if got := [2]float64{first.series()[failures], second.series()[failures]}; got != [2]float64{0, 30} {
		t.Errorf("Prometheus has %v failures for the two copies", got)
	}

	stopSecond()
	in.WriteText(partition, "bad")
	first.awaitParsed(101, 31)
	if got := first.series()[failures]; got != 1 {
		t.Errorf("after the move Prometheus has %v failures, want the process's 1", got)
	}

	in.WriteText(1-partition, "good", "bad")
	first.awaitParsed(103, 32)
	stopFirst()
	third := attachMonitor(j)
	j.Opts.Parallelism, j.Opts.Rescale = 1, true
	defer j.Stream()()
	third.await("the rescale", func(s monitor.Status) bool { return len(s.Slots) == 1 })
	third.awaitParsed(103, 32)
}

func TestACopyWithNoPageStillCounts(t *testing.T) {
	j := harness.NewJob(t, 2)
	in := parsedLines(j, 2)
	defer j.Stream()()
	w := attachMonitor(j)
	defer j.Stream()()
	in.WriteText(w.remotePartition(), "good", "bad")
	if recent := page.StepNamed(w.awaitParsed(2, 1), "Parse").Recent; len(recent) > 0 {
		t.Errorf("it has given away %+v", recent)
	}
}

func TestAFailureShowsAKafkaRecordAsTextUnlessItIsMasked(t *testing.T) {
	for name, masked := range map[string]bool{"plain": false, "masked": true} {
		t.Run(name, func(t *testing.T) {
			j := harness.NewJob(t, 1)
			var options []weir.Option
			if masked {
				options = append(options, maskRecord)
			}
			in, w := parsedLines(j, 1, options...), attachMonitor(j)
			in.Write(&kgo.Record{Key: []byte{0xff, 1}, Value: []byte("a long café"), Headers: []kgo.RecordHeader{{Key: "trace"}}})
			defer j.Stream()()

			got := page.StepNamed(w.awaitParsed(1, 1), "Parse").Recent[0]
			want := &wire.ShownRecord{
				Topic: in.Name, Key: wire.ShownPart{Text: new("ff01"), Binary: true}, Value: wire.ShownPart{Text: new("a long café")}, Headers: []wire.ShownPart{{Name: "trace"}},
			}
			if masked {
				want = nil
			}
			if diff := cmp.Diff(want, got.Record); diff != "" || masked != (got.Input == "masked") {
				t.Errorf("the input is %q, and the record (-want +got):\n%s", got.Input, diff)
			}
			if !strings.HasPrefix(got.Message, "while parsing so much") || !strings.HasSuffix(got.Message, "so much the reason") {
				t.Errorf("the message is %q", got.Message)
			}
		})
	}
}

func TestAMonitorShowsTheErrorOfARunThatWasRefused(t *testing.T) {
	j := harness.NewJob(t, 1)
	w := attachMonitor(j)
	beam.Impulse(j.S)
	j.Opts.Standbys = -1
	j.Fails("--weir_standbys")
	code, _ := w.get("/healthz")
	if s := w.status(); s.Phase != monitor.Failed || !strings.Contains(s.Error, "--weir_standbys") || code != http.StatusServiceUnavailable || w.series()["weir_run_failed{}"] != 1 {
		t.Errorf("the health check gives %d, and the status is %+v", code, s)
	}
}

var laterByText = weir.RetryLaterFn(func(text string) string { return text })

func TestParkedElementsAreCountedForAsLongAsTheyWait(t *testing.T) {
	j := harness.NewJob(t, 2)
	w := attachMonitor(j)
	mend := chargeDuringAnOutage(j, refused, laterByText(slices.Repeat([]time.Duration{200 * time.Millisecond}, 1000)...))
	defer j.Stream()()
	parked := func(want int64) func(monitor.Status) bool {
		return func(s monitor.Status) bool {
			var sum int64
			for _, step := range s.Steps {
				sum += step.Parked
			}
			return sum == want
		}
	}
	w.await("three parked elements", parked(3))
	mend()
	w.await("none", parked(0))
}

func pendingLettersAreCounted(o appCommand) {
	p := o.parcels()
	w := attachMonitor(o.Job)
	p.in.WriteText(0, "a 1", "b 20", "c 30", "nonsense")
	defer o.Stream()()
	pending := func(want int64) func(monitor.Status) bool {
		return func(s monitor.Status) bool {
			return len(s.Letters) == 1 && s.Letters[0].Topic == p.letters.Name && s.Letters[0].Pending != nil && *s.Letters[0].Pending == want && s.Letters[0].Oldest > 0
		}
	}
	for _, step := range w.await("three pending letters", pending(3)).Steps {
		if step.Kind == "window" {
			o.T.Errorf("the graph has %s, which only gathers failures", step.Name)
		}
	}
	p.in.WriteText(1, "d 40")
	w.await("a fourth", pending(4))
	p.dlq(0, "discard", "--step", "Weigh", "--reason", "too large")
	w.await("only the letter that was not discarded", pending(1))
}

func standbysAreShown(o appCommand) {
	o.copyTopic()
	o.Opts.Standbys = 1
	w := attachMonitor(o.Job)
	defer o.Stream()()
	w.await("the slot", func(s monitor.Status) bool { return s.Phase == monitor.Running })
	o.Opts.Monitor = nil
	defer o.Stream()()
	w.await("a warm standby in the other copy", func(s monitor.Status) bool {
		followers := s.Slots[0].Followers
		return len(followers) == 1 && !followers[0].Local && !followers[0].Successor && followers[0].CaughtUp
	})
	o.awaitStatus("the standby", func(s appStatus) bool {
		return len(s.Processes) == 2 && len(s.Processes[0].Follows)+len(s.Processes[1].Follows) == 1
	})
	o.app("status", 0, "FOLLOWS", "spare  0\n")
}

func TestATableShowsAsLoadingUntilAllItsRowsAreRead(t *testing.T) {
	j := harness.NewJob(t, 2)
	rows, w := j.CreateTopic("rows", 1), attachMonitor(j)
	hang, release := hanger()
	table := kafkaio.Table(j.S, j.Cluster(), rows.Name, waitFor(&waiter{j.Hook(hang)}))
	in := j.CreateTopic("in", 1)
	weir.Apply(weir.Of[string](j.S, beam.ParDo(j.S, steps.RecordValue, kafkaio.Read(j.S, j.Cluster(), in.Name))), "Look", lookUpText(table)).Result()
	rows.Write(&kgo.Record{Key: []byte("k"), Value: []byte("hang")})
	defer j.Stream()()
	defer release()
	loading := func(want int) func(monitor.Status) bool {
		return func(s monitor.Status) bool {
			step := page.StepNamed(s, "kafkaio.Table("+rows.Name+")")
			return s.Phase == monitor.Running && step.Kind == "source" && step.LoadingSlots == want
		}
	}
	w.await("both slots to wait", loading(2))
	release()
	w.await("the table", loading(0))
}

func TestASlotThatHangsBehindALookupNoLongerWaitsForTheTable(t *testing.T) {
	j := harness.NewJob(t, 1)
	j.Opts.StuckLimit, j.Opts.CommitInterval, j.Opts.CommitGap = time.Second, time.Second, time.Second
	rows, in, w := j.CreateTopic("rows", 1), j.CreateTopic("in", 1), attachMonitor(j)
	hang, release := hanger()
	table := kafkaio.Table(j.S, j.Cluster(), rows.Name, parseLine)
	texts := j.Tap(beam.ParDo(j.S, steps.RecordValue, kafkaio.Read(j.S, j.Cluster(), in.Name)), hang)
	weir.Apply(weir.Of[string](j.S, texts), "Look", lookUpText(table)).Result()
	in.WriteText(0, "hang")
	defer j.Stream()()
	defer release()
	s := w.await("the call", func(s monitor.Status) bool { return len(s.Calls) == 1 })
	if step := page.StepNamed(s, "kafkaio.Table("+rows.Name+")"); step.Kind != "source" || step.LoadingSlots > 0 {
		t.Errorf("the table is %+v", step)
	}
}

var lookUpText = weir.LookupFn(func(text string) string { return text }, func(text, row string) (string, error) { return text + row, nil })
