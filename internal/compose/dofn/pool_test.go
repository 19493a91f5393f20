package dofn

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/metrics"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/runtime/exec"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/util/reflectx"

	"github.com/weirstream/weir/internal/compose/failure"
	"github.com/weirstream/weir/internal/compose/guard"
	"github.com/weirstream/weir/internal/compose/hosted"
)

// These tests drive a pool as Beam does, on the clock of package synctest.

var (
	recordsAsTheyAre = PlacedFailures(func(f failure.Record) failure.Record { return f })
	errUnavailable   = new(failure.WithMark(errors.New("unavailable"), failure.Transient))
)

// pooled is a pool of a step from numbers to themselves, and what it has done.
type pooled struct {
	*Pool
	t       *testing.T
	ctx     context.Context
	methods map[string]reflectx.Func
	outs    []any

	work    func(ctx context.Context, n int) error
	ended   []string // "3" for an output, and "3!" for a failure
	index   int
	watched bool

	mu                   sync.Mutex
	begun, running, most int
	lifecycle            map[string]int
}

func newPooled(t *testing.T, work func(context.Context, int) error, options ...guard.Option) *pooled {
	p := &pooled{t: t, work: work, lifecycle: map[string]int{}, ctx: metrics.SetPTransformID(metrics.SetBundleID(t.Context(), "bundle"), "Call")}
	hosted.Blueprints[t.Name()] = &hosted.Blueprint{
		In: reflect.TypeFor[int](), BundleMethods: []string{hosted.StartBundleMethod, hosted.FinishBundleMethod}, Finishes: true,
		Open: func(json.RawMessage, *hosted.Frame) (hosted.Instance, error) { return pooledInstance{p}, nil },
	}
	p.Pool = &Pool{Config: guard.StepConfig{Name: "Call", Step: t.Name()}, Hosted: true}
	p.must(p.Config.Configure(reflect.TypeFor[int](), options))
	p.RunBy(p)
	p.methods = p.Pool.methods(recordsAsTheyAre)
	for range 2 {
		out := &emitter{next: p}
		p.must(out.Init(p.ctx, beam.PaneInfo{}, window.SingleGlobalWindow, 0))
		p.outs = append(p.outs, out)
	}
	p.must(p.call(hosted.SetupMethod))
	return p
}

type pooledInstance struct{ p *pooled }

func (i pooledInstance) Process(ctx context.Context, in beam.T, out []beam.U) ([]beam.U, error) {
	i.p.count(1)
	defer i.p.count(-1)
	return append(out, in), i.p.work(ctx, in.(int))
}

func (i pooledInstance) Lifecycle(_ context.Context, method string) ([]beam.U, error) {
	i.p.mu.Lock()
	defer i.p.mu.Unlock()
	i.p.lifecycle[method]++
	return nil, nil
}

func (p *pooled) count(change int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.begun, p.running = p.begun+max(change, 0), p.running+change
	p.most = max(p.most, p.running)
}

func (p *pooled) tornDown() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.lifecycle[hosted.TeardownMethod]
}

func (p *pooled) Watched() bool   { return p.watched }
func (p *pooled) Input() Input    { return Input{Index: p.index} }
func (p *pooled) Return(to Input) { p.index = to.Index }
func (*pooled) Waiting(Input)     {}

// ProcessElement takes the outputs. Each number is the input at that index.
func (p *pooled) ProcessElement(_ context.Context, e *exec.FullValue, _ ...exec.ReStream) error {
	text := fmt.Sprint(e.Elm)
	if f, failed := e.Elm.(failure.Record); failed {
		text = f.InputElement + "!"
	}
	if strings.TrimSuffix(text, "!") != fmt.Sprint(p.index) {
		p.t.Errorf("%s is emitted for the input %d", text, p.index)
	}
	p.ended = append(p.ended, text)
	return nil
}

func (p *pooled) must(err error) {
	p.t.Helper()
	if err != nil {
		p.t.Fatal(err)
	}
}

func (p *pooled) call(method string, args ...any) error {
	err, _ := p.methods[method].Call(slices.Concat([]any{p.ctx}, args, p.outs))[0].(error)
	return err
}

// bundle runs one of the numbers below count.
func (p *pooled) bundle(count int) error {
	err := p.call(hosted.StartBundleMethod)
	for p.index = 0; p.index < count && err == nil; p.index++ {
		err = p.call(hosted.ProcessMethod, p.index)
	}
	if err != nil {
		return err
	}
	return p.call(hosted.FinishBundleMethod)
}

func (p *pooled) wantEnded(want string) {
	p.t.Helper()
	if got := strings.Join(p.ended, " "); got != want {
		p.t.Errorf("the elements have ended as %q, want %q", got, want)
	}
}

// after returns work that takes so many seconds for each number, and fails for the given ones.
func after(seconds []int, err error, failing ...int) func(context.Context, int) error {
	return func(_ context.Context, n int) error {
		time.Sleep(time.Duration(seconds[n]) * time.Second)
		if slices.Contains(failing, n) {
			return err
		}
		return nil
	}
}

func TestAPoolMakesAsManyCallsAsItMayAndEndsThemInTheOrderAskedFor(t *testing.T) {
	for want, unordered := range map[string]bool{"0 1! 2 3 4": false, "2 1! 4 3 0": true} {
		synctest.Test(t, func(t *testing.T) {
			p := newPooled(t, after([]int{9, 2, 1, 5, 1}, errUnavailable, 1), guard.Concurrent(3, unordered))
			p.must(p.bundle(5))
			p.wantEnded(want)
			if p.most != 3 {
				t.Errorf("%d calls ran at once", p.most)
			}
		})
	}
}

func TestAPoolRunsAheadOfASlowCallOnlySoFarAsItsOrderAllows(t *testing.T) {
	for unordered, want := range map[bool]int{false: 2 * ahead, true: 100} {
		synctest.Test(t, func(t *testing.T) {
			var p *pooled
			p = newPooled(t, func(_ context.Context, n int) error {
				if n == 0 {
					time.Sleep(time.Hour)
					p.mu.Lock()
					defer p.mu.Unlock()
					if p.begun != want {
						t.Errorf("unordered is %t, and %d calls have begun; want %d", unordered, p.begun, want)
					}
				}
				return nil
			}, guard.Concurrent(2, unordered))
			p.must(p.bundle(100))
			if len(p.ended) != 100 {
				t.Errorf("%d elements have ended", len(p.ended))
			}
		})
	}
}

func TestAWatchedPoolEndsEachElementBeforeTheNext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPooled(t, after([]int{3, 2, 1}, nil), guard.Concurrent(3, true))
		p.watched = true
		p.must(p.bundle(3))
		p.parts().Overrule(errors.New("convicted"))
		p.must(p.bundle(1))
		p.wantEnded("0 1 2 0!")
		if p.most != 1 || p.begun != 3 {
			t.Errorf("%d calls ran, and %d at once", p.begun, p.most)
		}
	})
}

func TestAPoolHasOnlyTheInstancesThatItNeedsInEachBundle(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPooled(t, after([]int{1, 1, 1}, nil), guard.Concurrent(100, false))
		p.must(errors.Join(p.bundle(3), p.bundle(1), p.bundle(0), p.call(hosted.TeardownMethod)))
		if got, want := fmt.Sprint(p.lifecycle), "map[FinishBundle:4 Setup:3 StartBundle:4 Teardown:3]"; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	})
}

func TestTheMetricsOfConcurrentCallsAllCount(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		calls := beam.NewCounter("test", "calls")
		p := newPooled(t, func(ctx context.Context, n int) error {
			calls.Inc(ctx, 1)
			return after(make([]int, 50), errUnavailable, 7, 8)(ctx, n)
		}, guard.Concurrent(10, false), guard.Retry(3, time.Second, time.Second), guard.Timeout(time.Minute))
		p.must(p.bundle(50))
		got := map[string]int64{}
		p.must(metrics.Extractor{SumInt64: func(l metrics.Labels, v int64) { got[l.Namespace()] += v }}.ExtractFrom(metrics.GetStore(p.ctx)))
		if want := "map[test:54 weir.failures:2 weir.retries:4]"; fmt.Sprint(got) != want {
			t.Errorf("got %v, want %s", got, want)
		}
	})
}

func TestAllTheCallsOfAPoolMayBeAbandonedAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPooled(t, func(context.Context, int) error { time.Sleep(time.Hour); return nil }, guard.Concurrent(200, false), guard.Timeout(time.Second))
		p.must(p.bundle(200))
		if failures := strings.Count(strings.Join(p.ended, ""), "!"); failures != 200 {
			t.Errorf("got %d failures", failures)
		}
		time.Sleep(time.Hour)
	})
}

func TestAFatalErrorEndsTheOtherCallsAndDoesNotWaitForThem(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var cancelled atomic.Bool
		p := newPooled(t, func(ctx context.Context, n int) error {
			switch n {
			case 0:
				time.Sleep(time.Hour)
			case 1:
				<-ctx.Done()
				cancelled.Store(true)
			default:
				time.Sleep(time.Second)
			}
			return new(failure.WithMark(errors.New("broken"), failure.Fatal))
		}, guard.Concurrent(3, false))
		began := time.Now()
		err := p.bundle(3)
		synctest.Wait()
		if !strings.Contains(fmt.Sprint(err), "fatal error: broken") || !cancelled.Load() {
			t.Errorf("got %v, and the other call's context has ended: %t", err, cancelled.Load())
		}
		p.must(p.call(hosted.TeardownMethod))
		if took, tornDown := time.Since(began), p.tornDown(); took != time.Second+teardownWait || tornDown != 2 {
			t.Errorf("after %v, %d instances are torn down", took, tornDown)
		}
		time.Sleep(time.Hour)
		if tornDown := p.tornDown(); tornDown != 3 {
			t.Errorf("in the end %d instances are torn down", tornDown)
		}
		p.wantEnded("")
	})
}

func TestTheContextOfCallsOutlastsAGoodBundleAndEndsWithACancelledOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var kept context.Context
		p := newPooled(t, func(ctx context.Context, n int) error {
			if n == 0 {
				kept = ctx //nolint:fatcontext // As a client may keep it.
				return nil
			}
			<-ctx.Done()
			return ctx.Err()
		}, guard.Concurrent(2, false))
		p.must(p.bundle(1))
		p.must(kept.Err())

		var cancel context.CancelFunc
		p.ctx, cancel = context.WithTimeout(p.ctx, time.Second)
		defer cancel()
		if err := p.bundle(2); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v", err)
		}
		p.wantEnded("0 0")
	})
}

func TestAPoolHandsBackSeveralElementsAndSaysWhichWereOvertaken(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPooled(t, after([]int{1, 4, 3, 2, 5}, errUnavailable, 0, 1, 3, 4), guard.Concurrent(5, false), guard.PauseOnOutage(2, time.Second, time.Minute))
		var h guard.HandBack
		p.parts().Guard.HandBackTo(&h)
		p.must(p.bundle(5))
		p.wantEnded("2")
		want := []guard.HandedBack{
			{Index: 0, Attempts: 1, Cause: "unavailable", Passed: true, Overtaken: true},
			{Index: 3, Attempts: 1, Cause: "unavailable"},
			{Index: 1, Attempts: 1, Cause: "unavailable", Passed: true},
			{Index: 4, Attempts: 1, Cause: "unavailable"},
		}
		if got := h.Overlapping; !slices.Equal(got.Back, want) || !got.Enough || h.Succeeded != 1 {
			t.Errorf("got %+v and %d successes", got, h.Succeeded)
		}
	})
}

func TestOnOtherRunnersALaterCallOvertakesOneThatWaitsForAnOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPooled(t, after([]int{0, 10}, errUnavailable, 0), guard.Concurrent(2, false), guard.PauseOnOutage(2, time.Second, time.Minute))
		p.must(p.bundle(2))
		p.wantEnded("0! 1")
	})
}
