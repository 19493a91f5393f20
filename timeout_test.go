package weir_test

import (
	"context"
	"fmt"
	"math"
	"os"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/testing/ptest"

	"github.com/weirstream/weir"
)

// archiver writes its elements, each with the side input, to a file when the bundle ends. It hangs on its third.
type archiver struct {
	Path   string
	Suffix weir.SideValue[string]
	held   []byte
	calls  int
}

func (a *archiver) Process(_ context.Context, in string, emit func(string)) error {
	if a.calls++; a.calls == 3 {
		if marker, err := os.OpenFile(a.Path+".hung", os.O_CREATE|os.O_EXCL, 0o600); err == nil {
			_ = marker.Close()
			time.Sleep(time.Hour)
		}
	}
	suffix, err := a.Suffix.Get()
	a.held = fmt.Appendf(a.held, "{\"Value\":%q}\n", in+suffix)
	emit(in)
	return err
}

func (a *archiver) FinishBundle() error {
	file, err := os.OpenFile(a.Path, os.O_APPEND|os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = file.Write(a.held)
	a.held, a.calls = nil, 0
	return err
}

var (
	archive     = weir.StructFn[*archiver]()
	awaitTheEnd = weir.AdaptFn[string, string](func(ctx context.Context, in string) (string, error) {
		if in == "slow" {
			<-ctx.Done()
		}
		return in, ctx.Err()
	})
)

func TestATimeOutIsRetriedOrAFailureAndLosesNothingThatAStepHeldBack(t *testing.T) {
	j := newJob(t)
	archived := sink[string]{t, t.TempDir() + "/archive"}
	step := archive(&archiver{Path: archived.path, Suffix: weir.SideValue[string]{From: beam.Create(j.root, "!")}})
	// The limit is far more than a healthy call takes on a busy machine.
	lines := start(j, "a b c slow d").With(weir.Timeout(2 * time.Second)).WithOrigin(verbatim)
	c := weir.Apply(weir.Apply(lines, "Words", words), "Archive", step, weir.Retry(2, 0, 0))
	output, failures := collectResult(j, weir.Apply(c, "Await", awaitTheEnd))
	result := ptest.RunAndValidate(t, j.pipeline)

	archived.want("a!", "b!", "c!", "slow!", "d!")
	output.want("a", "b", "c", "d")
	wantFailures(failures, "Await(slow) from a b c slow d")
	if got := failures.only().ExceptionType; got != "weir.timeoutError" {
		t.Errorf("the failure's type is %s", got)
	}
	var counts []string
	for _, c := range result.Metrics().AllMetrics().Counters() {
		counts = append(counts, fmt.Sprint(c.Namespace(), " ", c.Name(), "=", c.Result()))
	}
	wantInAnyOrder(t, counts, []string{"weir.timeouts Archive=1", "weir.retries Archive=1", "weir.timeouts Await=1", "weir.failures Await=1"})
}

func TestTheShareOfFailuresStopsTheJobOnlyBeyondTheLimit(t *testing.T) {
	j := newJob(t)
	_, failures := collectResult(j, weir.Apply(start(j, "a", "1", "b", "2"), "Number", number, weir.MaxFailureShare(0.2, 10)))
	j.run()
	wantFailures(failures, "Number(a)", "Number(b)")

	j = newJob(t)
	collectResult(j, weir.Apply(start(j, "a", "1", "b", "2", "c"), "Number", number, weir.MaxFailureShare(0.2, 10)))
	wantStoppedBy(j, "Number", "of the last 10 elements failed, which is more than the MaxFailureShare of 0.2", "invalid syntax")
}

func TestBadLimitsAreRefusedWithTheStepsName(t *testing.T) {
	for want, option := range map[string]weir.Option{
		"weir.Timeout(-1s)":                  weir.Timeout(-time.Second),
		"weir.MaxFailureShare(NaN, 10)":      weir.MaxFailureShare(math.NaN(), 10),
		"weir.MaxFailureShare(-0.1, 10)":     weir.MaxFailureShare(-0.1, 10),
		"weir.MaxFailureShare(5, 100)":       weir.MaxFailureShare(5, 100),
		"weir.MaxFailureShare(0.1, 0)":       weir.MaxFailureShare(0.1, 0),
		"weir.MaxFailureShare(0.1, 1000001)": weir.MaxFailureShare(0.1, 1_000_001),
	} {
		wantContains(t, refusal(func() { weir.Apply(start(newJob(t), "1"), "Number", number, option) }), `step "Number"`, want)
	}
}
