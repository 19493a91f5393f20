package weir

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"
)

// These tests call the DoFn as Beam does, for what no runner can be made to do.

// summer hides whatever goes wrong in its side input.
type summer struct{ Numbers SideIter[int] }

func (s *summer) Process(_ context.Context, sum int, emit func(int)) error {
	defer func() { _ = recover() }()
	for n := range s.Numbers.All() {
		sum += n
	}
	emit(sum)
	return nil
}

func (*summer) Teardown() error { return errors.New("still open") }

var (
	hostedSum  = StructFn[*summer]()
	adaptedSum = AdaptFn[int, int](func(sum int, next func(*int) bool) int {
		for n := 0; next(&n); {
			sum += n
		}
		return sum
	})
)

// host sets a step up, and returns a way to call its DoFn's methods.
func host(t *testing.T, step stepSpec) func(method string, args ...any) string {
	t.Helper()
	methods := (&hostFn{Config: stepConfig{Name: "Sum", Step: step.declaration.key}, Fields: step.fields}).methods()
	call := func(method string, args ...any) string {
		return fmt.Sprint(methods[method].Call(append([]any{t.Context()}, args...))[0])
	}
	if err := call(setupMethod); err != "<nil>" {
		t.Fatal(err)
	}
	return call
}

func TestBrokenSideInputFailsTheBundleAndBlamesNoElement(t *testing.T) {
	broken := func() func(*int) bool { return func(*int) bool { panic("broken stream") } }
	emit := func(beam.EventTime, beam.U) { t.Error("gave an output") }
	fail := func(f Failure) { t.Errorf("gave the failure %+v", f) }

	for _, got := range []string{
		host(t, hostedSum(&summer{}).stepSpec)(processMethod, beam.PaneInfo{}, window.GlobalWindow{}, beam.EventTime(0), 1, broken, emit, fail),
		host(t, adaptedSum.stepSpec)(processMethod, beam.PaneInfo{}, beam.EventTime(0), 1, broken, emit, fail),
	} {
		if want := `weir: step "Sum": reading a side input: broken stream`; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestTeardownErrorNamesTheStep(t *testing.T) {
	if got, want := host(t, hostedSum(&summer{}).stepSpec)(teardownMethod), `weir: step "Sum": Teardown: still open`; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestHostBuiltFromOtherSourceNamesTheStep(t *testing.T) {
	fn := &hostFn{Config: stepConfig{Name: "Sum", Step: "elsewhere"}}
	got := fmt.Sprint(fn.methods()[setupMethod].Call([]any{t.Context()}))
	if !strings.Contains(got, `step "Sum": this worker has no declaration at elsewhere`) {
		t.Errorf("got %s", got)
	}
}
