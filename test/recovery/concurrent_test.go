package recovery

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/kafkaio"
	"github.com/weirstream/weir/runner"
	"github.com/weirstream/weir/test/internal/harness"
	"github.com/weirstream/weir/test/internal/steps"
)

func init() {
	steps.Declare(recordUnlessSeven, inputAndType)
	beam.RegisterCoder(reflect.TypeFor[brittle](), encodeBrittle, decodeBrittle)
}

// callDependencyInBatches asks for each number of a batch.
type callDependencyInBatches struct{ Dependency steps.Hook }

func (f *callDependencyInBatches) ProcessBatch(ctx context.Context, batch []int) ([]weir.Outcome[int], error) {
	outcomes, one := make([]weir.Outcome[int], len(batch)), callDependency[int]{f.Dependency}
	for i, n := range batch {
		outcomes[i].Err = one.Process(ctx, n, func(n int) { outcomes[i].Value = n })
	}
	return outcomes, nil
}

var (
	callForNumbers = weir.BatchStructFn[*callDependencyInBatches](7)
	toBrittle      = weir.MapFn(func(n int) (brittle, error) { return brittle{n}, nil })
	fromBrittle    = weir.MapFn(func(b brittle) (int, error) { return b.N, nil })
)

// eachOverlap runs a test for each way in which a step can work on several elements at once.
func eachOverlap(t *testing.T, test func(j *harness.Job, call func(weir.Composer[int], steps.Hook) weir.Result)) {
	for name, option := range map[string]weir.Option{"ordered": weir.Concurrent(20), "unordered": weir.ConcurrentUnordered(20), "batches": weir.Concurrent(3)} {
		t.Run(name, func(t *testing.T) {
			test(harness.NewJob(t, 1), func(in weir.Composer[int], dependency steps.Hook) weir.Result {
				step := callForNumber(&callDependency[int]{dependency})
				if name == "batches" {
					step = callForNumbers(&callDependencyInBatches{dependency})
				}
				return weir.Apply(in, "Call", step, option).Result()
			})
		})
	}
}

func TestTheFirstBundleKeepsAllCallsBusyBehindOtherSteps(t *testing.T) {
	const calls = 200
	j := harness.NewJob(t, 1)
	var all sync.WaitGroup
	all.Add(calls)
	barrier := j.Hook(func(context.Context, any) { all.Done(); all.Wait() })
	same := weir.Apply(weir.Of[int](j.S, numbersTopic(j, calls)), "Same", sameNumber)
	got := j.Trace(weir.Apply(same, "Call", callForNumber(&callDependency[int]{barrier}), weir.Concurrent(calls)).Result().Output)
	j.Run()
	if !slices.Equal(got.Texts(), steps.NumberTexts(calls)) {
		t.Errorf("got %v, want them in order", got.Texts())
	}
}

func TestOverlappingCallsCommitAsTheyGoAndAStopRepeatsNone(t *testing.T) {
	const count = 30_000
	eachOverlap(t, func(j *harness.Job, call func(weir.Composer[int], steps.Hook) weir.Result) {
		out := j.CreateTopic("out", 1)
		var calls atomic.Int32
		var cured atomic.Bool
		result := call(weir.Of[int](j.S, numbersTopic(j, count)), j.Hook(func(context.Context, any) {
			if calls.Add(1); !cured.Load() {
				time.Sleep(50 * time.Millisecond)
			}
		}))
		kafkaio.Write(j.S, j.Cluster(), out.Name, beam.ParDo(j.S, recordOf, result.Output))

		ctx, stop := context.WithCancel(j.T.Context())
		wait := j.StartCopy(ctx)
		out.Await(30)
		stop()
		if _, err := wait(); !errors.Is(err, runner.ErrStopped) {
			j.T.Fatalf("got %v after %d calls, want a job that was stopped", err, calls.Load())
		}
		cured.Store(true)
		j.Run()
		out.AwaitText(steps.NumberTexts(count)...)
		if made := calls.Load(); made != count {
			j.T.Errorf("%d calls for %d elements", made, count)
		}
	})
}

// fatalOnce fails the job at one number, once a later one has returned.
type fatalOnce struct{ Fails steps.Hook }

func (f *fatalOnce) Process(ctx context.Context, n int, emit func(int)) error {
	r := request{number: n}
	if f.Fails.Call(ctx, &r); r.refused {
		return weir.Fatal(errors.New("the end"))
	}
	emit(n)
	return nil
}

var failAtOne = weir.StructFn[*fatalOnce]()

func TestNoCommitPassesAnUnfinishedElement(t *testing.T) {
	const count, slow = 100, 1
	j := harness.NewJob(t, 1)
	out := j.CreateTopic("out", 1)
	var failed atomic.Bool
	passed := make(chan struct{})
	pass := sync.OnceFunc(func() { close(passed) })
	result := weir.Apply(weir.Of[int](j.S, numbersTopic(j, count)), "Call", failAtOne(&fatalOnce{refusing(j, func(n int) bool {
		if n != slow || failed.Swap(true) {
			return false
		}
		<-passed
		time.Sleep(500 * time.Millisecond) // There would be time for several commits.
		return true
	})}), weir.ConcurrentUnordered(10)).Result()
	emitted := j.Tap(result.Output, func(_ context.Context, v any) {
		if v.(int) > slow {
			pass()
		}
	})
	kafkaio.Write(j.S, j.Cluster(), out.Name, beam.ParDo(j.S, recordOf, emitted))

	j.Fails("the end")
	j.Run()
	out.AwaitText(steps.NumberTexts(count)...)
}

func TestOverlappingCallsCommitWhatIsDoneInAnOutageAndLoseNothing(t *testing.T) {
	const count, before = 1000, 100
	eachOverlap(t, func(j *harness.Job, call func(weir.Composer[int], steps.Hook) weir.Result) {
		out := j.CreateTopic("out", 1)
		var cured atomic.Bool
		var answered atomic.Int32
		result := call(weir.Of[int](j.S, numbersTopic(j, count)).WithOrigin(numberOrigin).With(weir.PauseOnOutage(3, time.Hour, time.Hour)), refusing(j, func(n int) bool {
			refused := n >= before && !cured.Load()
			if !refused {
				answered.Add(1)
			}
			return refused
		}))
		kafkaio.Write(j.S, j.Cluster(), out.Name, beam.ParDo(j.S, recordOf, result.Output))
		j.ExpectEmpty(beam.ParDo(j.S, inputAndAttempts, result.Failures))

		ctx, stop := context.WithCancel(j.T.Context())
		wait := j.StartCopy(ctx)
		harness.Eventually(j.T, "the pause", func() bool { return strings.Contains(j.Log.String(), pausedLine) })
		out.AwaitText(steps.NumberTexts(before)...)
		stop()
		if _, err := wait(); !errors.Is(err, runner.ErrStopped) {
			j.T.Fatalf("got %v, want a job that was stopped", err)
		}
		cured.Store(true)
		j.Run()
		out.AwaitText(steps.NumberTexts(count)...)
		if got := answered.Load(); got != count {
			j.T.Errorf("%d calls succeeded for %d elements", got, count)
		}
	})
}

func TestBadRecordsAmongOverlappingCallsEndAsFailuresWithTheirAttempts(t *testing.T) {
	const count = 300
	bad := func(n int) bool { return n%40 == 5 && n < 200 }
	eachOverlap(t, func(j *harness.Job, call func(weir.Composer[int], steps.Hook) weir.Result) {
		var calls [count]atomic.Int32
		in := weir.Of[int](j.S, numbersTopic(j, count)).With(weir.Retry(3, 0, 0), weir.PauseOnOutage(6, time.Millisecond, 50*time.Millisecond))
		result := call(in, refusing(j, func(n int) bool {
			calls[n].Add(1)
			if !bad(n) {
				time.Sleep(2 * time.Millisecond)
			}
			return bad(n)
		}))
		outputs, failures := j.Trace(result.Output), j.Trace(beam.ParDo(j.S, inputAndAttempts, result.Failures))
		j.Run()

		var want []string
		for n := range count {
			if bad(n) {
				want = append(want, fmt.Sprint(n, " ", calls[n].Load()))
			} else {
				want = append(want, strconv.Itoa(n))
			}
		}
		if got := slices.Concat(outputs.Texts(), failures.Texts()); !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
			j.T.Errorf("got %q, want %q", got, want)
		}
	})
}

func TestElementsThatWereSetAsideAreTriedAgainConcurrently(t *testing.T) {
	const calls = 50
	j := harness.NewJob(t, 1)
	// Each waits for all the others in its first call, and for all but the probes in the one that succeeds.
	var first sync.WaitGroup
	first.Add(calls)
	var made, waiting atomic.Int32
	together := make(chan struct{})
	dependency := refusing(j, func(int) bool {
		n := made.Add(1)
		if n <= calls {
			first.Done()
			first.Wait()
		} else if n > calls+1 {
			if waiting.Add(1) == calls-1 {
				close(together)
			}
			<-together
		}
		return n <= calls
	})
	result := weir.Apply(weir.Of[int](j.S, numbersTopic(j, calls)), "Call", callForNumber(&callDependency[int]{dependency}),
		weir.Concurrent(calls), weir.PauseOnOutage(3, time.Millisecond, time.Hour)).Result()
	j.ExpectAll(result.Output, steps.NumberTexts(calls))
	j.Run()
}

// brittle cannot be encoded if it is 7.
type brittle struct{ N int }

func encodeBrittle(b brittle) ([]byte, error) {
	if b.N == 7 {
		return nil, errors.New("unlucky")
	}
	return []byte{byte(b.N)}, nil
}

func decodeBrittle(data []byte) (brittle, error) { return brittle{int(data[0])}, nil }

func inputAndType(f weir.Failure) string { return f.InputElement + " " + f.ExceptionType }

func TestAConcurrentStepsOutputThatCannotBeEncodedIsItsElementsFailure(t *testing.T) {
	j := harness.NewJob(t, 1)
	made := weir.Apply(weir.Of[int](j.S, numbersTopic(j, 20)).WithOrigin(numberOrigin), "Make", toBrittle, weir.Concurrent(8))
	result := weir.Apply(made.Reshuffle("Encode"), "Read", fromBrittle).Result()
	j.ExpectAll(result.Output, slices.Delete(steps.NumberTexts(20), 7, 8))
	j.Expect(beam.ParDo(j.S, inputAndType, result.Failures), "7 weir.encodingError")
	j.Run()
}

func recordUnlessSeven(n int) (kafkaio.Record, error) {
	if n == 7 {
		return kafkaio.Record{}, errors.New("unlucky")
	}
	return recordOf(n), nil
}

func TestAnErrorBehindAConcurrentStepNamesItsOwnRecord(t *testing.T) {
	const count = 20
	j := harness.NewJob(t, 1)
	var all sync.WaitGroup
	all.Add(count)
	barrier := j.Hook(func(context.Context, any) { all.Done(); all.Wait() })
	called := weir.Apply(weir.Of[int](j.S, numbersTopic(j, count)), "Call", callForNumber(&callDependency[int]{barrier}), weir.Concurrent(count))
	beam.ParDo(j.S, recordUnlessSeven, called.Result().Output)
	j.Fails("recordUnlessSeven", "unlucky", "offset 7")
}
