package gosdk

import (
	"errors"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/runtime/exec"
)

// rewire puts replace(n) in the place of every node n below parent. The plan must not have run.
func rewire(parent exec.Unit, replace func(exec.Node) exec.Node) {
	for _, n := range consumersOf(parent) {
		rewire(*n, replace)
		*n = replace(*n)
	}
}

// replaceUnits replaces or wraps the units that fall short, and finds the DoFns.
func (p *processor) replaceUnits() error {
	root := rootOf(p.plan)
	if root == nil {
		return errors.New("this version of the Beam SDK builds its plans in a way that Weir does not know; " + useSupportedBeam)
	}
	rewire(root, func(n exec.Node) exec.Node {
		switch unit := n.(type) {
		case *exec.PCollection:
			return p.tap(unit)
		case *exec.DataSink:
			return &sink{Node: unit, processor: p, index: p.sinks[unit.SID.PtransformID], codec: newWindowedCodec(unit.Coder)}
		case *exec.WindowInto:
			return newAssigner(unit)
		case *exec.LiftedCombine:
			own := newPrecombine(unit)
			p.precombines = append(p.precombines, own)
			return own
		case *exec.Combine:
			return newKeepPane(n, &unit.Out)
		case *exec.MergeAccumulators:
			return newKeepPane(n, &unit.Out)
		case *exec.ExtractOutput:
			return newKeepPane(n, &unit.Out)
		case *exec.ParDo:
			p.doFns = append(p.doFns, unit)
			if own := newDoFn(p, unit); own != nil {
				return own
			}
		case *exec.ProcessSizedElementsAndRestrictions:
			p.doFns = append(p.doFns, unit.PDo)
		}
		return n
	})
	if !p.stage.Splittable { // The SDK splits a restriction through its own source.
		p.source = newSource(root)
	}
	return nil
}
