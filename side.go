package weir

import (
	"errors"
	"fmt"
	"iter"
	"reflect"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
)

// SideValue is a side input with one element in each window. Make it an exported
// field of a struct step, and read it in Process.
type SideValue[T any] struct {
	// From is a collection of T.
	From beam.PCollection `json:"-"`

	reader sideReader
	bundle int // in which value was read; zero if it was not
	window beam.Window
	value  T
}

// Get returns the one element that the side input has for the current window, or
// an error if it has none or several. The step must not change that element.
func (s *SideValue[T]) Get() (T, error) {
	step := s.reader.current()
	if s.bundle == step.bundle && s.window.Equals(step.frame.window) {
		return s.value, nil
	}
	var value, extra, zero T
	next := s.reader.open().(func() func(*T) bool)()
	switch {
	case !next(&value):
		return zero, fmt.Errorf("the side input of %v is empty for the window %v", reflect.TypeFor[T](), step.frame.window)
	case next(&extra):
		return zero, fmt.Errorf("the side input of %v has several elements for the window %v", reflect.TypeFor[T](), step.frame.window)
	}
	s.bundle, s.window, s.value = step.bundle, step.frame.window, value
	return value, nil
}

// SideIter is a side input with any number of elements. Make it an exported field
// of a struct step, and read it in Process.
type SideIter[T any] struct {
	// From is a collection of T.
	From beam.PCollection `json:"-"`

	reader sideReader
}

// All returns the side input's elements for the current window, in no set order.
func (s *SideIter[T]) All() iter.Seq[T] {
	return func(yield func(T) bool) { drain(s.reader.open().(func() func(*T) bool)(), yield) }
}

// SideMap is a side input that is looked up by key. Make it an exported field of a
// struct step, and read it in Process.
type SideMap[K, V any] struct {
	// From is a collection of Beam's KV<K, V>.
	From beam.PCollection `json:"-"`

	reader sideReader
}

// Get returns the values that key has for the current window, in no set order.
func (s *SideMap[K, V]) Get(key K) []V {
	var values []V
	drain(s.reader.open().(func(K) func(*V) bool)(key), func(value V) bool {
		values = append(values, value)
		return true
	})
	return values
}

func drain[T any](next func(*T) bool, yield func(T) bool) {
	for {
		var value T
		if !next(&value) || !yield(value) {
			return
		}
	}
}

// sideInput is a SideValue, SideIter or SideMap. Beam is asked for each in a form
// that reads nothing until it is called, and can be read again on a retry.
type sideInput interface {
	source() beam.PCollection
	elementTypes() []reflect.Type
	param() reflect.Type
	bind(sideReader)
}

func (s *SideValue[T]) source() beam.PCollection   { return s.From }
func (*SideValue[T]) elementTypes() []reflect.Type { return []reflect.Type{reflect.TypeFor[T]()} }
func (*SideValue[T]) param() reflect.Type          { return reflect.TypeFor[func() func(*T) bool]() }
func (s *SideValue[T]) bind(r sideReader)          { s.reader = r }

func (s *SideIter[T]) source() beam.PCollection   { return s.From }
func (*SideIter[T]) elementTypes() []reflect.Type { return []reflect.Type{reflect.TypeFor[T]()} }
func (*SideIter[T]) param() reflect.Type          { return reflect.TypeFor[func() func(*T) bool]() }
func (s *SideIter[T]) bind(r sideReader)          { s.reader = r }

func (s *SideMap[K, V]) source() beam.PCollection { return s.From }
func (*SideMap[K, V]) elementTypes() []reflect.Type {
	return []reflect.Type{reflect.TypeFor[K](), reflect.TypeFor[V]()}
}
func (*SideMap[K, V]) param() reflect.Type { return reflect.TypeFor[func(K) func(*V) bool]() }
func (s *SideMap[K, V]) bind(r sideReader) { s.reader = r }

// sideReader finds a side input among the arguments of the call in progress.
type sideReader struct {
	step  *structStep
	index int
}

func (r sideReader) current() *structStep {
	if r.step == nil || !r.step.processing {
		panic("a side input can be read only while a pipeline runs Process, and only from an exported field of the step's own struct")
	}
	return r.step
}

func (r sideReader) open() any { return r.current().frame.sides[r.index].Interface() }

type sideField struct {
	sideInput
	name string
}

func isSide(field reflect.StructField) bool {
	return field.IsExported() && field.Type.PkgPath() == ownPackage && reflect.PointerTo(field.Type).Implements(reflect.TypeFor[sideInput]())
}

// sideFields returns the side inputs of the struct that step points to.
func sideFields(step reflect.Value) []sideField {
	var sides []sideField
	for field, value := range step.Elem().Fields() {
		if isSide(field) {
			sides = append(sides, sideField{value.Addr().Interface().(sideInput), field.Name})
		}
	}
	return sides
}

// checkSide returns the rest of a sentence about a side input that cannot be read.
func checkSide(side sideInput) error {
	from, types := side.source(), side.elementTypes()
	if len(types) == 1 {
		if err := checkHolds(from, types[0]); err != nil {
			return err
		}
	} else if !from.IsValid() {
		return fmt.Errorf("is not set; it must be a collection of KV<%v,%v>", types[0], types[1])
	} else if starterFor(from.Type()) != (starter{"OfKV", types[0], types[1]}) {
		return fmt.Errorf("holds %v; it must be a collection of KV<%v,%v>", from.Type(), types[0], types[1])
	}
	var errs []error
	for _, t := range types {
		if err := checkElementType(t); err != nil {
			errs = append(errs, fmt.Errorf("of %w", err))
		}
	}
	return errors.Join(errs...)
}
