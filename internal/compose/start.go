package compose

import (
	"errors"
	"fmt"
	"reflect"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/typex"

	"github.com/weirstream/weir/internal/compose/typecheck"
)

// Of starts a chain on a collection of t.
func Of(shells *Shells, s beam.Scope, elements beam.PCollection, t reflect.Type) Chain {
	starter{"Of", t, nil}.check(s, elements, t)
	return Chain{shells: shells, scope: s, tip: &tip{values: elements, flow: new(flow)}}
}

// OfKV starts a chain of t, a weir.KV, on a collection of Beam's KVs.
func OfKV(shells *Shells, s beam.Scope, pairs beam.PCollection, t reflect.Type) Chain {
	return starter{"OfKV", t.Field(0).Type, t.Field(1).Type}.keyed(shells, s, pairs, t, shells.Join(t))
}

// OfGroups starts a chain of t, a weir.KV whose value is a slice, on the result of a GroupByKey.
func OfGroups(shells *Shells, s beam.Scope, groups beam.PCollection, t reflect.Type) Chain {
	return starter{"OfGroups", t.Field(0).Type, t.Field(1).Type.Elem()}.keyed(shells, s, groups, t, shells.Group(t))
}

// starter is a call of Of, OfKV or OfGroups, with its type arguments.
type starter struct {
	function      string
	first, second reflect.Type
}

// starterFor returns the call that suits a collection, or the zero value.
func starterFor(t beam.FullType) starter {
	parts := t.Components()
	switch {
	case t.Class() != typex.Composite:
		return starter{"Of", t.Type(), nil}
	case len(parts) != 2 || parts[0].Class() == typex.Composite || parts[1].Class() == typex.Composite:
		return starter{}
	case typex.IsKV(t):
		return starter{"OfKV", parts[0].Type(), parts[1].Type()}
	default:
		return starter{"OfGroups", parts[0].Type(), parts[1].Type()}
	}
}

func (call starter) String() string {
	if call.second == nil {
		return fmt.Sprintf("%s[%v]", call.function, call.first)
	}
	return fmt.Sprintf("%s[%v, %v]", call.function, call.first, call.second)
}

// check refuses the call unless it can start a chain of t on elements.
func (call starter) check(s beam.Scope, elements beam.PCollection, t reflect.Type) {
	var err error
	switch {
	case !s.IsValid():
		err = errors.New("the scope is not valid; use the pipeline's Root or a scope made from it")
	case !elements.IsValid():
		err = errors.New("the collection is not valid; pass the output of a transform")
	case starterFor(elements.Type()) == starter{}:
		err = fmt.Errorf("the collection holds %v; turn each element into one value with a ParDo first", elements.Type())
	case starterFor(elements.Type()) != call:
		err = fmt.Errorf("the collection holds %v; start with weir.%v", elements.Type(), starterFor(elements.Type()))
	default:
		if err = typecheck.Element(t); err != nil {
			err = fmt.Errorf("the element type %w", err)
		}
	}
	refuse(call.String(), err)
}

// keyed starts a chain of t on what doFn makes of elements.
func (call starter) keyed(shells *Shells, s beam.Scope, elements beam.PCollection, t reflect.Type, doFn any) Chain {
	call.check(s, elements, t)
	values := beam.ParDo(s.Scope("weir."+call.function), doFn, elements, beam.TypeDefinition{Var: beam.UType, T: t})
	return Chain{shells: shells, scope: s, tip: &tip{values: values, flow: new(flow)}}
}
