package fnapi

import (
	"errors"
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/runtime/exec"
	"github.com/google/go-cmp/cmp"

	"github.com/weirstream/weir/internal/engine/bundle"
	"github.com/weirstream/weir/internal/plan"
)

type failsToSetUp struct{}

func (*failsToSetUp) Setup() error       { return errors.New("out of paper") }
func (*failsToSetUp) ProcessElement(int) {}

// goFailure returns what the Go SDK says when a step's DoFn fails. Its harness sends that text on.
func goFailure(t *testing.T, step string) string {
	t.Helper()
	fn, err := graph.NewDoFn(&failsToSetUp{})
	if err != nil {
		t.Fatal(err)
	}
	unit := &exec.ParDo{UID: 1, PID: step, Fn: fn}
	sdkPlan, err := exec.NewPlan("stage", []exec.Unit{unit, &exec.DataSource{UID: 2, Out: unit}})
	if err != nil {
		t.Fatal(err)
	}
	if err = sdkPlan.Execute(t.Context(), "bundle", exec.DataContext{}); err == nil {
		t.Fatal("the DoFn did not fail")
	}
	return err.Error()
}

func TestAnErrorNamesTheStepOnlyIfTheSDKsTextHasOneOfTheStage(t *testing.T) {
	stage := &plan.Stage{Steps: []string{"First", "Second"}}
	foreign := goFailure(t, "Elsewhere")
	const python = "ValueError: out of paper [while running 'Second']"
	for text, want := range map[string]*bundle.Error{
		goFailure(t, "Second"):         {Step: "Second", Message: "out of paper"},
		foreign:                        {Step: "First", Fused: true, Message: foreign},
		python:                         {Step: "Second", Message: python},
		"java.lang.RuntimeException\n": {Step: "First", Fused: true, Message: "java.lang.RuntimeException"},
	} {
		got, _ := errors.AsType[*bundle.Error](userError(stage, text))
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("for %q (-want +got):\n%s", text, diff)
		}
	}
}
