package hosted

import (
	"errors"
	"fmt"
	"iter"
	"reflect"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/weirstream/weir/internal/compose/typecheck"
)

// SideTypes recognises weir.SideValue, weir.SideIter and weir.SideMap, whose
// unexported fields only the root package can reach.
type SideTypes interface {
	// Has reports whether t is one of them.
	Has(t reflect.Type) bool
	// Describe describes an addressable value of such a type.
	Describe(field reflect.Value) Side
}

// Side describes a field of a struct step that is a side input.
type Side struct {
	From         beam.PCollection
	ElementTypes []reflect.Type // one, or those of a key and a value
	Reader       *SideReader    // where the field keeps its reader

	// Param is the form in which Beam is asked for the side input: one that reads
	// nothing until it is called, and can be read again on a retry.
	Param reflect.Type
}

func isSide(field reflect.StructField, sideTypes SideTypes) bool {
	return field.IsExported() && sideTypes.Has(field.Type)
}

// sideFields gives the side inputs of the struct that step points to, with their names.
func sideFields(step reflect.Value, sideTypes SideTypes) iter.Seq2[string, Side] {
	return func(yield func(string, Side) bool) {
		for field, value := range step.Elem().Fields() {
			if isSide(field, sideTypes) && !yield(field.Name, sideTypes.Describe(value)) {
				return
			}
		}
	}
}

// check returns the rest of a sentence about a side input that cannot be read.
func (side Side) check() (err error) {
	types := side.ElementTypes
	if len(types) == 1 {
		err = typecheck.Holds(side.From, types[0])
	} else {
		err = typecheck.HoldsKV(side.From, types[0], types[1])
	}
	if err != nil {
		return err
	}
	var errs []error
	for _, t := range types {
		if err := typecheck.Element(t); err != nil {
			errs = append(errs, fmt.Errorf("of %w", err))
		}
	}
	return errors.Join(errs...)
}

// SideReader finds a side input among the arguments of the call in progress.
type SideReader struct {
	step  *StructInstance
	index int
}

func (r SideReader) current() *StructInstance {
	if r.step == nil || !r.step.processing {
		panic("a side input can be read only while a pipeline runs Process, and only from an exported field of the step's own struct")
	}
	return r.step
}

// Position returns the number of the bundle in progress, counted from one, and the
// current window. While neither changes, nor does the side input.
func (r SideReader) Position() (bundle int, window beam.Window) {
	step := r.current()
	return step.bundle, step.frame.Window
}

// Open returns the side input as Beam has passed it, which has the type [Side.Param].
func (r SideReader) Open() any { return r.current().frame.sides[r.index].Interface() }
