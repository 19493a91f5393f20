package recovery

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/state"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/timers"

	"github.com/weirstream/weir/kafkaio"
	"github.com/weirstream/weir/runner"
	"github.com/weirstream/weir/test/internal/harness"
	"github.com/weirstream/weir/test/internal/steps"
)

func init() {
	steps.Declare(numberOf, recordOf, keyOnly, negateFirst, asNegativeKey, countCalls{}, passOnLater{}, perBundle{})
}

func numberOf(r kafkaio.Record) (int, error) { return strconv.Atoi(string(r.Value)) }
func recordOf(n int) kafkaio.Record          { return kafkaio.Record{Value: []byte(strconv.Itoa(n))} }
func keyOnly(key int, _ func(*int) bool) int { return key }

type countCalls struct{ Calls state.Value[int] }

// ProcessElement spoils the number if the state shows that its key has been seen before.
func (f *countCalls) ProcessElement(p state.Provider, key, _ int) (int, error) {
	calls, _, err := f.Calls.Read(p)
	if err != nil {
		return 0, err
	}
	return key + calls*1e6, f.Calls.Write(p, calls+1)
}

type passOnLater struct {
	Unused state.Value[int]
	Due    timers.EventTime
}

func (f *passOnLater) ProcessElement(at beam.EventTime, _ state.Provider, p timers.Provider, _, _ int, _ func(int)) {
	f.Due.Set(p, at.ToTime())
}

func (*passOnLater) OnTimer(_ state.Provider, _ timers.Provider, key int, _ timers.Context, emit func(int)) {
	emit(key)
}

// numbersTopic has the numbers from 0 up to count. The job reads it to its end.
func numbersTopic(j *harness.Job, count int) beam.PCollection {
	in := j.CreateTopic("in", 1)
	in.WriteText(0, steps.NumberTexts(count)...)
	return beam.ParDo(j.S, numberOf, kafkaio.Read(j.S, j.Cluster(), in.Name, kafkaio.StopAtEnd()))
}

func TestSlowWorkCommitsAsItGoesAndAStopRepeatsNoCall(t *testing.T) {
	const count, quickOnes = 5000, 3000
	keyed := func(j *harness.Job) beam.PCollection { return steps.Keyed(j.S, count, numbersTopic(j, count)) }
	for place, numbers := range map[string]func(*harness.Job) beam.PCollection{
		"a source":     func(j *harness.Job) beam.PCollection { return numbersTopic(j, count) },
		"a Reshuffle":  func(j *harness.Job) beam.PCollection { return beam.Reshuffle(j.S, numbersTopic(j, count)) },
		"a GroupByKey": func(j *harness.Job) beam.PCollection { return beam.ParDo(j.S, keyOnly, beam.GroupByKey(j.S, keyed(j))) },
		"a stateful step": func(j *harness.Job) beam.PCollection {
			return beam.ParDo(j.S, &countCalls{state.MakeValueState[int]("calls")}, keyed(j))
		},
		"timers": func(j *harness.Job) beam.PCollection {
			return beam.ParDo(j.S, &passOnLater{state.MakeValueState[int]("unused"), timers.InEventTime("due")}, keyed(j))
		},
		"a bounded splittable DoFn": func(j *harness.Job) beam.PCollection {
			return beam.DropValue(j.S, beam.ParDo(j.S, &steps.CountUp{Splits: 1}, beam.Create(j.S, count)))
		},
	} {
		for _, slowFrom := range []int32{0, quickOnes} {
			t.Run(fmt.Sprintf("behind %s, from call %d", place, slowFrom), func(t *testing.T) {
				t.Parallel()
				j := harness.NewJob(t, 1)
				out := j.CreateTopic("out", 1)
				var calls atomic.Int32
				var cured atomic.Bool
				slow := j.Tap(numbers(j), func(context.Context, any) {
					if calls.Add(1) > slowFrom && !cured.Load() {
						time.Sleep(100 * time.Millisecond) // All the calls would outlast harness.HangLimit.
					}
				})
				kafkaio.Write(j.S, j.Cluster(), out.Name, beam.ParDo(j.S, recordOf, slow))

				ctx, stop := context.WithCancel(t.Context())
				wait := j.StartCopy(ctx)
				out.Await(int(slowFrom) + 3)
				stop()
				if _, err := wait(); !errors.Is(err, runner.ErrStopped) {
					t.Fatalf("got %v, want a job that was stopped", err)
				}
				if made := calls.Load(); made >= count {
					t.Fatalf("nothing was committed before all %d calls were made", made)
				}
				cured.Store(true)
				j.Run()
				out.AwaitText(steps.NumberTexts(count)...)
				if made := calls.Load(); made != count {
					t.Errorf("%d calls for %d elements", made, count)
				}
			})
		}
	}
}

// perBundle pays for each bundle, at its start or at its end.
type perBundle struct {
	Start, Finish time.Duration
	Bundles       steps.Hook
}

func (f *perBundle) StartBundle()     { time.Sleep(f.Start) }
func (*perBundle) ProcessElement(int) {}

func (f *perBundle) FinishBundle(ctx context.Context) {
	time.Sleep(f.Finish)
	f.Bundles.Call(ctx, nil)
}

func TestADoFnThatPaysForEachBundleGetsLargeOnes(t *testing.T) {
	const count = 5000
	for name, fn := range map[string]perBundle{
		"half the commit interval at the end": {Finish: 50 * time.Millisecond},
		"twice the interval at the end":       {Finish: 200 * time.Millisecond},
		"twice the interval at the start":     {Start: 200 * time.Millisecond},
	} {
		for _, shuffled := range []bool{false, true} {
			t.Run(fmt.Sprintf("%s, shuffled %t", name, shuffled), func(t *testing.T) {
				t.Parallel()
				j, fn := harness.NewJob(t, 1), fn
				var bundles atomic.Int32
				fn.Bundles = steps.NewHook(t, func(context.Context, any) { bundles.Add(1) })
				numbers := numbersTopic(j, count)
				if shuffled {
					numbers = beam.Reshuffle(j.S, numbers)
				}
				beam.ParDo0(j.S, &fn, numbers)
				j.Run()
				if made := bundles.Load(); made == 0 || made > count/50 {
					t.Errorf("%d bundles for %d elements", made, count)
				}
			})
		}
	}
}

func negateFirst(n int, emit func(int)) {
	if n == 0 {
		emit(-1)
	}
}

// The step stays slow until it has had the element that comes through the inbox.
func TestABusySourceDoesNotStarveTheInboxOfASlowStep(t *testing.T) {
	const count = 5000
	j := harness.NewJob(t, 1)
	numbers := numbersTopic(j, count)
	var arrived atomic.Bool
	both := beam.Flatten(j.S, numbers, beam.Reshuffle(j.S, beam.ParDo(j.S, negateFirst, numbers)))
	j.ExpectAll(j.Tap(both, func(_ context.Context, v any) {
		if v == -1 {
			arrived.Store(true)
		} else if !arrived.Load() {
			time.Sleep(100 * time.Millisecond) // All the calls would outlast harness.HangLimit.
		}
	}), append(steps.NumberTexts(count), "-1"))
	j.Run()
}

func asNegativeKey(n int) (int, int) { return -1 - n, 0 }

// The step stays slow until it has had the source's last record.
func TestAGroupingThatFiresDoesNotStarveTheSourceOfASlowStep(t *testing.T) {
	const records, groups = 30, 5000
	j := harness.NewJob(t, 1)
	keys := beam.ParDo(j.S, keyOnly, beam.GroupByKey(j.S, beam.ParDo(j.S, asNegativeKey, steps.Numbers(j.S, groups))))
	want := steps.NumberTexts(records)
	for n := range groups {
		want = append(want, strconv.Itoa(-1-n))
	}
	var fromSource atomic.Int64
	j.ExpectAll(j.Tap(beam.Flatten(j.S, numbersTopic(j, records), keys), func(_ context.Context, v any) {
		if v.(int) >= 0 {
			fromSource.Add(1)
		}
		if fromSource.Load() < records {
			time.Sleep(60 * time.Millisecond) // All the calls would outlast harness.HangLimit.
		}
	}), want)
	j.Run()
}
