package gosdk

import (
	"cmp"
	"errors"
	"slices"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/runtime/exec"
)

// rewire puts replace(n) in the place of every node n below parent. The plan must not have run.
func rewire(parent exec.Unit, replace func(exec.Node) exec.Node) {
	for _, n := range consumersOf(parent) {
		rewire(*n, replace)
		*n = replace(*n)
	}
}

// orderBranches undoes the random order in which the SDK gives an element to the steps that share it, so that every run works alike.
func orderBranches(n exec.Node) exec.Node {
	if fork, ok := n.(*exec.Multiplex); ok {
		slices.SortFunc(fork.Out, func(a, b exec.Node) int { return cmp.Compare(firstName(a), firstName(b)) })
	}
	return n
}

// firstName is the first id of a step or a collection on a branch.
func firstName(n exec.Node) string {
	switch unit := n.(type) {
	case *exec.ParDo:
		return unit.PID
	case *exec.DataSink:
		return unit.SID.PtransformID
	case *exec.PCollection:
		return unit.PColID
	}
	if next := consumersOf(n); len(next) > 0 {
		return firstName(*next[0])
	}
	return ""
}

// replaceUnits replaces or wraps the units that fall short, and finds the DoFns.
func (p *processor) replaceUnits() error {
	root := rootOf(p.plan)
	if root == nil {
		return errors.New("this version of the Beam SDK builds its plans in a way that Weir does not know; " + useSupportedBeam)
	}
	rewire(root, orderBranches)
	p.inputCoder, p.calls = root.Coder, newCalls(p)
	_, p.readsRecords = newWindowedCodec(root.Coder).key.(*recordCodec)
	p.hidesKeys = takesOrigins(root)
	rewire(root, func(n exec.Node) exec.Node { return p.newLink(p.calls.before(n, p.replaceUnit(n))) })
	if !p.stage.Splittable { // The SDK splits a restriction through its own source.
		p.source = p.newSource(root)
	}
	return nil
}

func (p *processor) replaceUnit(n exec.Node) exec.Node {
	switch unit := n.(type) {
	case *exec.PCollection:
		return p.tap(unit)
	case *exec.DataSink:
		return p.newSink(unit)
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
	case *exec.Inject:
		if own := newReshaper(unit); own != nil {
			return own
		}
	case *exec.ParDo:
		p.doFns = append(p.doFns, unit)
		return p.replaceParDo(unit)
	case *exec.ProcessSizedElementsAndRestrictions:
		p.doFns = append(p.doFns, unit.PDo)
		for i, out := range unit.PDo.Out {
			unit.PDo.Out[i] = &splitPoint{Node: out, processor: p}
		}
	}
	return n
}

func (p *processor) replaceParDo(unit *exec.ParDo) exec.Node {
	if own := newReshaper(unit); own != nil {
		return own
	}
	var n exec.Node = unit
	if own := newDoFn(p, unit); own != nil {
		n = own
	}
	if step, ok := composerStep(unit); ok {
		carry(unit, step)
		if step.UseEngine != nil {
			step.UseEngine(&keyedEngine{processor: p})
			p.hidesKeys = true
		}
		n = p.withLateGate(n, step)
	}
	return n
}
