package main

import (
	"os"
	"strings"
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/weirstream/weir/runner"
)

func readFile(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestTheSamplePrintsWhatTheReadmeShows(t *testing.T) {
	if !beam.Initialized() {
		beam.Init()
	}
	var printed strings.Builder
	if err := runSample(t.Context(), runner.Options{}, &printed); err != nil {
		t.Fatal(err)
	}
	if !strings.Contains(readFile(t, "README.md"), "$ go run ./examples/payments\n"+printed.String()+"```") {
		t.Errorf("README.md does not show:\n%s", &printed)
	}
}

func TestThePipelineTakesAtMostAHundredLines(t *testing.T) {
	_, code, _ := strings.Cut(readFile(t, "pipeline.go"), "\n)\n")
	if lines := strings.Count(code, "\n"); lines > 100 || !strings.Contains(code, "func build(") {
		t.Errorf("pipeline.go has %d lines after its imports", lines)
	}
}
