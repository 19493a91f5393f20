package compose

import (
	"reflect"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
)

// Result has the fields of weir.Result, and converts to it.
type Result struct {
	Output, Failures beam.PCollection
}

// Result returns the last step's output and the failures of all steps.
func (c Chain) Result() Result { return c.result("Result") }

// ResultKV is [Chain.Result] for a chain of weir.KVs, with an Output of Beam's KV<key, value>.
func (c Chain) ResultKV(key, value reflect.Type) Result {
	result := c.result("ResultKV")
	if !c.tip.keyed.IsValid() {
		c.tip.keyed = beam.ParDo(c.scope.Scope("weir.ResultKV"), c.shells.Split, result.Output,
			beam.TypeDefinition{Var: beam.XType, T: key}, beam.TypeDefinition{Var: beam.YType, T: value})
	}
	result.Output = c.tip.keyed
	return result
}

func (c Chain) result(call string) Result {
	c.mustBeStarted(call)
	return Result{Output: c.tip.output(), Failures: c.tip.allFailures(c.scope, c.shells.NoFailures)}
}
