package dofn

import (
	"context"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/weirstream/weir/internal/compose/guard"
	"github.com/weirstream/weir/internal/compose/hosted"
)

var keepAll = guard.Functions.Declare("FilterFn", guard.Function{
	In:      reflect.TypeFor[string](),
	Process: func(_ context.Context, in beam.T, out []beam.U) ([]beam.U, error) { return append(out, in), nil },
})

func wantNoDeclaration(t *testing.T, fn DoFn) {
	t.Helper()
	got := fmt.Sprint(fn.methods(FailureEmitter{})[hosted.SetupMethod].Call([]any{t.Context()}))
	if !strings.Contains(got, `step "Parse": this worker has no declaration at elsewhere`) {
		t.Errorf("%T: got %s", fn, got)
	}
}

func TestWorkerBuiltFromOtherSourceNamesTheStep(t *testing.T) {
	for _, config := range []guard.StepConfig{
		{Name: "Parse", Step: "elsewhere"},
		{Name: "Parse", Step: keepAll.Key, Origin: "elsewhere"},
	} {
		for _, fn := range []DoFn{&Plain{Config: config}, &First{Config: config}, &Tracked{Config: config}, &Pool{Config: config}} {
			wantNoDeclaration(t, fn)
		}
	}
}

func TestHostBuiltFromOtherSourceNamesTheStep(t *testing.T) {
	wantNoDeclaration(t, &Host{Config: guard.StepConfig{Name: "Parse", Step: "elsewhere"}})
}
