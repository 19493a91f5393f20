package plan

import (
	"maps"
	"slices"
	"strings"

	"github.com/weirstream/weir/internal/wire"
)

// Stateful reports whether the operator stores anything.
func (op *Op) Stateful() bool {
	switch spec := op.Spec.(type) {
	case *Flatten, *Sink:
		return false
	case *Stage:
		return spec.Splittable || spec.Keyed != nil
	}
	return true
}

// Manifest describes what the plan stores when it runs on the given number of slots.
func (p *Plan) Manifest(slots int) wire.Manifest {
	m := wire.Manifest{Version: wire.Version, Slots: slots, Steps: map[string]wire.Step{}, TypeNames: p.typeNames}
	for _, op := range p.Ops {
		if !op.Stateful() {
			continue
		}
		step := wire.Step{Kind: op.Spec.Kind()}
		if len(op.Inputs) > 0 {
			step.Coder, step.Windowing = op.Inputs[0].signature, op.Inputs[0].Windowing.String()
		}
		if stage, ok := op.Spec.(*Stage); ok && stage.Keyed != nil {
			step.Cells = stage.Keyed.signatures
		}
		if len(op.layout) > 0 {
			cells := maps.Clone(op.layout)
			maps.Copy(cells, step.Cells)
			step.Cells = cells
		}
		if source, ok := op.Spec.(*Source); ok {
			step.Kind += " of topic " + source.Topic
			if source.Bounded {
				step.Kind += " up to its end"
			}
			// A further lookup would get only the rows that are yet to be read.
			if source.Table {
				step.Kind += " as the table of " + strings.Join(slices.Sorted(slices.Values(source.lookups)), " and ")
			}
		}
		m.Steps[op.Name] = step
	}
	return m
}
