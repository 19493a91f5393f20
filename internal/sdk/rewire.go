package sdk

import (
	"errors"
	"reflect"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/runtime/exec"
)

// sourceOf returns the root of a plan's tree of units, or nil if the SDK no
// longer keeps it where it did. Everything below the root is exported.
func sourceOf(plan *exec.Plan) *exec.DataSource {
	source := field(reflect.ValueOf(plan), "source")
	if !source.IsValid() || source.Type() != reflect.TypeFor[*exec.DataSource]() {
		return nil
	}
	return (*exec.DataSource)(source.UnsafePointer())
}

// rewire puts replace(n) in the place of every node n below parent. The plan must not have run.
func rewire(parent exec.Unit, replace func(exec.Node) exec.Node) {
	if splittable, ok := parent.(*exec.ProcessSizedElementsAndRestrictions); ok {
		parent = splittable.PDo
	}
	out := field(reflect.ValueOf(parent), "Out")
	if !out.IsValid() {
		return
	}
	visit := func(n *exec.Node) {
		rewire(*n, replace)
		*n = replace(*n)
	}
	switch children := out.Addr().Interface().(type) {
	case *exec.Node:
		visit(children)
	case *[]exec.Node:
		for i := range *children {
			visit(&(*children)[i])
		}
	}
}

// tune replaces or wraps the units that fall short, and finds the DoFns.
func (p *processor) tune() error {
	source := sourceOf(p.plan)
	if source == nil {
		return errors.New("this version of the Beam SDK builds its plans in a way that Weir does not know")
	}
	rewire(source, func(n exec.Node) exec.Node {
		switch unit := n.(type) {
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
		case *exec.ProcessSizedElementsAndRestrictions:
			p.doFns = append(p.doFns, unit.PDo)
		}
		return n
	})
	return nil
}
