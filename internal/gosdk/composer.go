package gosdk

import (
	"slices"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/runtime/exec"

	"github.com/weirstream/weir/internal/compose/dofn"
)

// composerStep returns the step that a unit runs, if that is the composer's.
func composerStep(unit *exec.ParDo) (dofn.Step, bool) { return dofn.StepOf(unit.Fn.Recv) }

// takesOrigins reports whether the first DoFn on some branch behind a unit is one that the composer gives pairs with an origin as their key.
func takesOrigins(from exec.Unit) bool {
	return slices.ContainsFunc(consumersOf(from), func(next *exec.Node) bool {
		switch unit := (*next).(type) {
		case *exec.ParDo:
			_, isStep := composerStep(unit)
			return isStep || unit.Fn.Name() == dropKeyFunction
		case *exec.PCollection, *exec.Multiplex, *exec.WindowInto:
			return takesOrigins(unit)
		}
		return false
	})
}
