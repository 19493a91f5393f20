package gosdk

import (
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/runtime/exec"

	"github.com/weirstream/weir/internal/compose/dofn"
)

// composerStep returns the step that a unit runs, if that is the composer's.
func composerStep(unit *exec.ParDo) (dofn.Step, bool) { return dofn.StepOf(unit.Fn.Recv) }
