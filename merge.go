package weir

import (
	"reflect"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/weirstream/weir/internal/compose"
)

// Merge makes one chain of c and others, under a name that follows the rules of [Apply]. Each element
// takes its origin along, so all must track the same [Origin] or none, and have the same windows.
// The merged chain has the options of all; where two set the same thing, the earlier chain's holds, but an [InputFn] always stays in force.
func (c Composer[T]) Merge(name string, others ...Composer[T]) Composer[T] {
	chains := make([]compose.Chain, len(others))
	for i, other := range others {
		chains[i] = other.chain
	}
	return Composer[T]{c.chain.Merge(name, reflect.TypeFor[T](), chains)}
}

// Branch is [Apply] that drops nothing: the elements for which the step gives no output, and
// does not fail, go on as rest, with their origins. With a [FilterFn] it routes by a condition:
//
//	large, small := weir.Branch(orders, "Size", isLarge)
//
// For more ways than two, branch the rest again. The step cannot be a [Transform] or have state.
func Branch[In, Out any](c Composer[In], name string, step Step[In, Out], opts ...Option) (taken Composer[Out], rest Composer[In]) {
	taken.chain, rest.chain = c.chain.Branch(name, step.step, reflect.TypeFor[In](), reflect.TypeFor[Out](), guardOptions(opts))
	return taken, rest
}

// Chain is a [Composer] of any type.
type Chain interface{ erased() compose.Chain }

// Failures returns one collection with the failures of every step that is connected to one
// of the chains, each once: the steps before and after it, those on its branches, and those of the
// tables and chains that any of them looks up, joins or merges. So one chain mostly stands for a whole pipeline.
//
// Call it last. A step that is added to those chains afterwards is refused, since its failures would be lost.
func Failures(chains ...Chain) beam.PCollection {
	erased := make([]compose.Chain, len(chains))
	for i, c := range chains {
		erased[i] = c.erased()
	}
	return compose.Failures(erased)
}
