package guard

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/metrics"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/log"

	"github.com/weirstream/weir/internal/compose/failure"
	"github.com/weirstream/weir/internal/compose/witness"
)

// driven is a guard, and the failures that it has reported.
type driven struct {
	Guard
	failures []failure.Record
}

func drive(t *testing.T, process Processor, options ...Option) *driven {
	t.Helper()
	d, config := &driven{}, configWith(t, options...)
	if err := d.Setup(config, ofText(process)); err != nil {
		t.Fatal(err)
	}
	return d
}

func (d *driven) run(ctx context.Context, in string) ([]beam.U, error) {
	return d.Run(ctx, nil, in, func(f failure.Record) { d.failures = append(d.failures, f) })
}

func TestACallThatIsNotInTimeIsATimeOutWhateverItReturns(t *testing.T) {
	for _, c := range []struct {
		limit, takes, waited time.Duration
		err                  error
		message              string
	}{
		{time.Second, time.Second, time.Second, errors.New("refused"), "it then returned the error: refused"},
		{time.Second, 1050 * time.Millisecond, 1050 * time.Millisecond, nil, "it then succeeded"},
		{time.Millisecond, time.Hour, 101 * time.Millisecond, nil, "was abandoned"},
		{5 * time.Second, time.Hour, 5500 * time.Millisecond, nil, "was abandoned"},
		{time.Minute, time.Hour, 61 * time.Second, nil, "was abandoned"},
	} {
		synctest.Test(t, func(t *testing.T) {
			began := time.Now()
			d := drive(t, func(ctx context.Context, in beam.T, out []beam.U) ([]beam.U, error) {
				<-ctx.Done()
				if got := time.Since(began); got != c.limit {
					t.Errorf("the context ended after %v, want %v", got, c.limit)
				}
				time.Sleep(c.takes - c.limit)
				return append(out, in), c.err
			}, Timeout(c.limit))
			outputs, stop := d.run(t.Context(), "a")
			if waited := time.Since(began); len(outputs) != 0 || stop != nil || len(d.failures) != 1 || waited != c.waited {
				t.Errorf("%+v: got %v, %v and %+v after %v", c, outputs, stop, d.failures, waited)
			} else if f := d.failures[0]; f.ExceptionType != "weir.timeoutError" || !strings.Contains(f.ExceptionMessage, c.message) {
				t.Errorf("%+v: got %+v", c, f)
			}
			time.Sleep(c.takes)
		})
	}
}

func TestALaterTimeoutOfZeroLiftsTheLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := drive(t, func(ctx context.Context, in beam.T, out []beam.U) ([]beam.U, error) {
			time.Sleep(time.Hour)
			return append(out, in), ctx.Err()
		}, Timeout(time.Second), Timeout(0))
		if outputs, stop := d.run(t.Context(), "a"); len(outputs) != 1 || stop != nil {
			t.Errorf("got %v, %v and %+v", outputs, stop, d.failures)
		}
	})
}

func TestALateFatalErrorStillStopsTheJob(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := drive(t, func(ctx context.Context, _ beam.T, out []beam.U) ([]beam.U, error) {
			<-ctx.Done()
			return out, fatal(errors.New("no licence"))
		}, Timeout(time.Second))
		if _, stop := d.run(t.Context(), "a"); !strings.Contains(fmt.Sprint(stop), "fatal error: no licence") || len(d.failures) != 0 {
			t.Errorf("got %v and %+v", stop, d.failures)
		}
	})
}

// inBundle gives ctx the metrics that Beam would.
func inBundle(ctx context.Context) context.Context {
	return metrics.SetPTransformID(metrics.SetBundleID(ctx, "bundle"), "transform")
}

func metricsIn(t *testing.T, ctx context.Context) (all []string) {
	err := metrics.Extractor{
		SumInt64:   func(l metrics.Labels, v int64) { all = append(all, fmt.Sprint(l.Namespace(), "=", v)) },
		GaugeInt64: func(l metrics.Labels, v int64, _ time.Time) { all = append(all, fmt.Sprint(l.Namespace(), "=", v)) },
		DistributionInt64: func(l metrics.Labels, count, sum, least, most int64) {
			all = append(all, fmt.Sprint(l.Namespace(), "=", []int64{count, sum, least, most}))
		},
	}.ExtractFrom(metrics.GetStore(ctx))
	if err != nil {
		t.Fatal(err)
	}
	slices.Sort(all)
	return all
}

func TestAnAbandonedCallIsRetriedAndTouchesNoLaterOutputOrMetric(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		hang := make(chan bool, 1)
		d := drive(t, func(ctx context.Context, in beam.T, out []beam.U) ([]beam.U, error) {
			select {
			case <-hang:
				time.Sleep(time.Hour)
				beam.NewCounter("ghost", "n").Inc(ctx, 1)
				return append(out, "ghost"), nil
			default:
			}
			beam.NewCounter("calls", "n").Inc(ctx, 1)
			beam.NewGauge("level", "n").Set(ctx, 7)
			for _, size := range []int64{9, 1, 2, 8, 3} {
				beam.NewDistribution("size", "n").Update(ctx, size)
			}
			return append(out, in), nil
		}, Timeout(time.Second), Retry(2, 0, 0))
		var seen []witness.SetbackKind
		bundle := inBundle(t.Context())
		// A wrapper above the bundle's context must not lead the call back to its metrics.
		ctx := witness.WithSetbacks(bundle, func(s witness.Setback) { seen = append(seen, s.Kind) })
		if _, stop := d.run(ctx, "first"); stop != nil { // It leaves a buffer to reuse.
			t.Fatal(stop)
		}
		hang <- true
		outputs, stop := d.run(ctx, "second")
		time.Sleep(2 * time.Hour)
		if fmt.Sprint(outputs) != "[second]" || stop != nil || len(d.failures) != 0 {
			t.Errorf("got %v, %v and %+v", outputs, stop, d.failures)
		}
		if got := fmt.Sprint(metricsIn(t, bundle)); got != "[calls=2 level=7 size=[10 46 1 9] weir.retries=1 weir.timeouts=1]" {
			t.Errorf("the metrics are %s", got)
		}
		if !slices.Equal(seen, []witness.SetbackKind{witness.Timeout, witness.Retry}) {
			t.Errorf("the witness saw %v", seen)
		}
	})
}

func TestAbandonedCallsAreBoundedAcrossDoFnsUntilTheyReturn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		config, release := configWith(t, Timeout(time.Second)), make(chan struct{})
		hang := func() error { <-release; return nil }
		for i := range 64 {
			if failures, stop := attempt(t.Context(), t, config, hang); failures != 1 || stop != nil {
				t.Fatalf("call %d gave %d failures and %v", i, failures, stop)
			}
		}
		for _, outcome := range []func() error{hang, func() error { t.Error("a further call was begun"); return nil }} {
			if failures, stop := attempt(t.Context(), t, config, outcome); failures != 0 || !strings.Contains(fmt.Sprint(stop), "more than 64 calls") {
				t.Errorf("got %d failures and %v", failures, stop)
			}
		}
		close(release)
		synctest.Wait()
		if failures, stop := attempt(t.Context(), t, config, hang); failures != 0 || stop != nil {
			t.Errorf("once all had returned, got %d failures and %v", failures, stop)
		}
	})
}

func TestTheEndOfTheBundleIsNoTimeOut(t *testing.T) {
	for _, ignoredFor := range []time.Duration{0, time.Hour} {
		synctest.Test(t, func(t *testing.T) {
			d := drive(t, func(ctx context.Context, _ beam.T, out []beam.U) ([]beam.U, error) {
				<-ctx.Done()
				time.Sleep(ignoredFor)
				return out, ctx.Err()
			}, Timeout(time.Minute))
			ctx, cancel := context.WithCancel(inBundle(t.Context()))
			time.AfterFunc(time.Second, cancel)
			began := time.Now()
			_, stop := d.run(ctx, "a")
			if counted := metricsIn(t, ctx); !errors.Is(stop, context.Canceled) || len(d.failures)+len(counted) != 0 || time.Since(began) > 2*time.Second {
				t.Errorf("got %v, %+v and %v after %v", stop, d.failures, counted, time.Since(began))
			}
			time.Sleep(2 * ignoredFor)
		})
	}
}

func explode(context.Context, beam.T, []beam.U) ([]beam.U, error) { panic("boom") }

func TestAPanicHasTheSameStackUnderATimeout(t *testing.T) {
	var stacks []string
	for _, limit := range []time.Duration{0, time.Hour} {
		d := drive(t, explode, Timeout(limit))
		if _, stop := d.run(t.Context(), "a"); stop != nil || len(d.failures) != 1 || d.failures[0].ExceptionType != "panic" {
			t.Fatalf("got %v and %+v", stop, d.failures)
		}
		stacks = append(stacks, d.failures[0].StackTrace)
	}
	if stacks[0] != stacks[1] || !strings.Contains(stacks[0], "guard.explode") {
		t.Errorf("without a limit:\n%s\nwith one:\n%s", stacks[0], stacks[1])
	}
}

type logLines struct{ lines []string }

func (l *logLines) Log(_ context.Context, _ log.Severity, _ int, line string) {
	l.lines = append(l.lines, line)
}

func TestRetriesAreLoggedAtOnceAndThenEveryTenSeconds(t *testing.T) {
	var logged logLines
	log.SetLogger(&logged)
	defer log.SetLogger(&log.Standard{})
	synctest.Test(t, func(t *testing.T) {
		s := newSetbacks("Call")
		s.warnings = &stepWarnings{}
		for attempt := range int64(25) {
			s.retrying(t.Context(), attempt+1, 1000, errors.New("busy\n"))
			time.Sleep(time.Second)
		}
	})
	if len(logged.lines) != 3 || !strings.Contains(logged.lines[2], `step "Call": retrying after attempt 21 of 1000 failed with "busy\n" (retries in this process so far: 21)`) {
		t.Errorf("the log has %q", logged.lines)
	}
}
