package gosdk

import (
	"context"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/runtime/exec"
)

// tap counts a collection's elements, in the place of the SDK's PCollection, which also samples them.
type tap struct {
	exec.Node
	id    string
	count int64
}

func (t *tap) ProcessElement(ctx context.Context, e *exec.FullValue, values ...exec.ReStream) error {
	t.count++
	return t.Node.ProcessElement(ctx, e, values...)
}

func (p *processor) tap(unit *exec.PCollection) exec.Node {
	if !p.stage.Tapped[unit.PColID] {
		return unit.Out
	}
	t := &tap{Node: unit.Out, id: unit.PColID}
	p.taps = append(p.taps, t)
	return t
}

func (p *processor) takeCounts() map[string]int64 {
	counts := make(map[string]int64, len(p.taps))
	for _, t := range p.taps {
		counts[t.id], t.count = t.count, 0
	}
	return counts
}
