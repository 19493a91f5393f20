package weir

import (
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
)

var (
	keepAll = FilterFn(func(string) (bool, error) { return true, nil })
	asItIs  = OriginFn(func(s string) string { return s })
	goexit  = FilterFn(func(string) (bool, error) { runtime.Goexit(); return true, nil })
)

func TestSuccessAllocatesNothing(t *testing.T) {
	fn := &trackedFn{
		Config: stepConfig{Name: "Keep", Step: keepAll.declaration.key, Origin: asItIs.declaration.key},
		Demand: demand{Pairs: true},
	}
	if err := fn.Setup(); err != nil {
		t.Fatal(err)
	}
	const runs = 100
	var element beam.T = strings.Repeat("x", 3)
	pairs := 0
	unwanted := func(beam.U) { t.Error("emitted to an output that has no consumer") }
	fail := func(f Failure) { t.Errorf("failed: %+v", f) }
	emitPair := func(beam.X, beam.U) { pairs++ }

	allocations := testing.AllocsPerRun(runs, func() {
		if err := fn.ProcessElement(t.Context(), element, element, unwanted, fail, emitPair); err != nil {
			t.Error(err)
		}
	})
	if allocations != 0 || pairs < runs {
		t.Errorf("got %v allocations an element and %d outputs, want none and at least %d", allocations, pairs, runs)
	}
}

func TestWorkerBuiltFromOtherSourceNamesTheStep(t *testing.T) {
	for _, config := range []stepConfig{
		{Name: "Parse", Step: "elsewhere"},
		{Name: "Parse", Step: keepAll.declaration.key, Origin: "elsewhere"},
	} {
		err := new(guard).setup(config)
		if err == nil || !strings.Contains(err.Error(), `step "Parse": this worker has no declaration at elsewhere`) {
			t.Errorf("%+v: got %v", config, err)
		}
	}
}

func TestGoexitEndsTheWorkerInsteadOfHangingTheJob(t *testing.T) {
	const child = "WEIR_TEST_GOEXIT"
	if os.Getenv(child) != "" {
		var g guard
		if err := g.setup(stepConfig{Name: "Quit", Step: goexit.declaration.key}); err != nil {
			t.Fatal(err)
		}
		go func() { _, _ = g.run(t.Context(), nil, "x", func(Failure) {}) }()
		select {} // as a runner waits for the bundle
	}

	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$", "-test.timeout=1m")
	cmd.Env = append(os.Environ(), child+"=1")
	output, err := cmd.CombinedOutput()
	if err == nil || !strings.Contains(string(output), `step "Quit" called runtime.Goexit`) {
		t.Errorf("got %v:\n%s", err, output)
	}
}
