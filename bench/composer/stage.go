//go:build unix

package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"runtime"
	"syscall"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/coder"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/runtime/exec"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/runtime/graphx"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/typex"
	pipepb "github.com/apache/beam/sdks/v2/go/pkg/beam/model/pipeline_v1"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"

	"github.com/weirstream/weir/internal/engine/bundle"
	"github.com/weirstream/weir/internal/gosdk"
	"github.com/weirstream/weir/internal/plan"
)

const (
	elements = 50_000 // in a bundle
	first    = 1000   // Go boxes smaller numbers without allocating.
)

func init() {
	register.Function2x0(generate)
	register.Function1x0(add)
}

func generate(_ []byte, emit func(int64)) {
	for n := range int64(elements) {
		emit(first + n)
	}
}

// total is the sum of a bundle's outputs. Stages run one at a time, in this process.
var total int64

func add(n int64) { total += n }

// stage is a chain fused with a source and a sink. It runs without a runner, and
// encodes no element, so that nothing dilutes the chain's own cost.
type stage struct {
	processor bundle.Processor
	impulse   []byte
}

func newStage(build chain) (*stage, error) {
	p, s := beam.NewPipelineWithRoot()
	beam.ParDo0(s, add, build(s, beam.ParDo(s, generate, beam.Impulse(s))).Output)
	edges, _, err := p.Build()
	if err != nil {
		return nil, err
	}
	proto, err := graphx.Marshal(edges, &graphx.Options{Environment: &pipepb.Environment{}})
	if err != nil {
		return nil, err
	}
	planned, err := plan.Build(proto, nil)
	if err != nil {
		return nil, err
	}
	var impulse bytes.Buffer
	windows := exec.MakeWindowEncoder(coder.NewGlobalWindow())
	if err := exec.EncodeWindowedValueHeader(windows, window.SingleGlobalWindow, 0, typex.NoFiringPane(), &impulse); err != nil {
		return nil, err
	}
	impulse.WriteByte(0) // no bytes
	for _, op := range planned.Ops {
		if fused, ok := op.Spec.(*plan.Stage); ok {
			processor, err := gosdk.InProcess{}.Open(fused)
			return &stage{processor, impulse.Bytes()}, err
		}
	}
	return nil, errors.New("the plan has no stage")
}

// cost is what one element costs.
type cost struct {
	nanoseconds float64 // of the process's CPU time, the garbage collector's included
	allocations float64
}

// measure runs one bundle, and checks that every element went through every step.
func (s *stage) measure(ctx context.Context) (cost, error) {
	input := &bundle.Bundle{Data: s.impulse, Count: 1, Output: func(int, []byte) error { return errors.New("an element failed") }}
	var before, after runtime.MemStats
	total = 0
	runtime.GC()
	runtime.ReadMemStats(&before)
	start := cpuTime(syscall.RUSAGE_SELF)
	if _, err := s.processor.Process(ctx, input); err != nil {
		return cost{}, err
	}
	spent := cpuTime(syscall.RUSAGE_SELF) - start
	runtime.ReadMemStats(&after)
	if want := int64(-elements * (2*first + elements + 1)); total != want {
		return cost{}, fmt.Errorf("the outputs add up to %d, not %d", total, want)
	}
	return cost{float64(spent) / elements, float64(after.Mallocs-before.Mallocs) / elements}, nil
}

// cpuTime returns the user and system time of this process or of its children.
func cpuTime(who int) time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(who, &usage) // It fails only for an unknown who.
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
