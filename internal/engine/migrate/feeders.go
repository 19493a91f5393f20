package migrate

import (
	"fmt"
	"maps"
	"slices"

	"github.com/weirstream/weir/internal/plan"
)

// assessFeeders follows up what is dropped, where one step's state is made of what another has read once.
func (a *assessor) assessFeeders(f *fates) {
	sideDropped := false
	for _, op := range f.byID {
		sideDropped = sideDropped || op.to == nil && op.was.Kind == sideInputKind
	}
	for _, r := range a.readers {
		from := r.op.Inputs[0].From
		if source, reads := from.Spec.(*plan.Source); reads && source.Table && f.byTarget[from.Name] == nil {
			f.refed[r.op] = true
		}
	}
	for _, name := range slices.Sorted(maps.Keys(a.operators)) {
		switch op, old := a.operators[name], f.byTarget[name]; {
		case op.table != nil && old != nil && f.byTarget[op.table.Name] == nil:
			f.dropRows(old)
		case op.Kind == sideInputKind && old == nil && sideDropped:
			a.refill(f, op)
		}
	}
}

// dropRows takes from a lookup the rows of a table that is dropped, also those on their way.
func (f *fates) dropRows(lookup *operator) {
	if lookup.tree == nil {
		lookup.tree = &treeFate{}
	}
	lookup.tree.dropsRows = true
	for _, op := range f.byTarget {
		op.dropsRows = op.dropsRows || StepOf(op.name) == lookup.name
	}
}

// refill drops all that leads to a side input which starts empty, if that has an end. It would not give its values again.
func (a *assessor) refill(f *fates, side *targetOp) {
	feeders := []*plan.Op{side.Op}
	for i := 0; i < len(feeders); i++ {
		if stage, ok := feeders[i].Spec.(*plan.Stage); ok && stage.Unbounded {
			return
		} else if source, ok := feeders[i].Spec.(*plan.Source); ok && !source.Bounded {
			return
		}
		for _, in := range feeders[i].Inputs {
			if !slices.Contains(feeders, in.From) {
				feeders = append(feeders, in.From)
			}
		}
	}
	for _, feeder := range feeders {
		f.refed[feeder] = true
		if old := f.byTarget[feeder.Name]; old != nil {
			step := shortName(old.name, f.manifest)
			a.loseStep(old.name, step, fmt.Sprintf("a side input of %q starts empty, so %q must run again, for all the steps that it feeds", StepOf(side.Name), step), "")
			delete(f.byTarget, feeder.Name)
			old.to = nil
		}
	}
}
