//go:build unix

package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// source returns a package with a chain of n steps, each to a type of its own. The
// constant keeps the build cache from serving it.
func source(n int) string {
	var declarations, chain strings.Builder
	for i := 1; i <= n; i++ {
		// Structs of different sizes share no instance of a generic function.
		fmt.Fprintf(&declarations, "type T%[1]d struct{ Text string; Numbers [%[1]d]int }\n", i)
		fmt.Fprintf(&declarations, "var step%[1]d = weir.MapFn(func(in T%[2]d) (T%[1]d, error) { return T%[1]d{Text: in.Text}, nil })\n", i, i-1)
		fmt.Fprintf(&chain, "c%[1]d := weir.Apply(c%[2]d, \"Step%[1]d\", step%[1]d)\n", i, i-1)
	}
	return fmt.Sprintf(`package steps
import ("github.com/apache/beam/sdks/v2/go/pkg/beam"; "github.com/weirstream/weir")
const Unique = %d
type T0 struct{ Text string }
%s
func Build(s beam.Scope, in beam.PCollection) weir.Result {
c0 := weir.Of[T0](s, in)
%sreturn c%d.Result()
}
`, time.Now().UnixNano(), &declarations, &chain, n)
}

// compile returns the CPU seconds that go build takes for a chain of n steps.
func compile(ctx context.Context, n int) (float64, error) {
	dir, err := os.MkdirTemp("", "weir-compile")
	if err != nil {
		return 0, err
	}
	defer os.RemoveAll(dir)
	file := filepath.Join(dir, "steps.go")
	if err := os.WriteFile(file, []byte(source(n)), 0o600); err != nil {
		return 0, err
	}
	start := cpuTime(syscall.RUSAGE_CHILDREN)
	if output, err := exec.CommandContext(ctx, "go", "build", file).CombinedOutput(); err != nil {
		return 0, fmt.Errorf("go build, which must run within Weir's module: %w\n%s", err, output)
	}
	return (cpuTime(syscall.RUSAGE_CHILDREN) - start).Seconds(), nil
}
