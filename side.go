package weir

import (
	"fmt"
	"iter"
	"reflect"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/weirstream/weir/internal/compose/hosted"
)

// SideValue is a side input with one element in each window. Make it an exported
// field of a struct step, and read it in Process.
type SideValue[T any] struct {
	// From is a collection of T.
	From beam.PCollection `json:"-"`

	reader hosted.SideReader
	bundle int // in which value was read; zero if it was not
	window beam.Window
	value  T
}

// Get returns the one element that the side input has for the current window, or
// an error if it has none or several. The step must not change that element.
func (s *SideValue[T]) Get() (T, error) {
	bundle, window := s.reader.Position()
	if s.bundle == bundle && s.window.Equals(window) {
		return s.value, nil
	}
	var value, extra, zero T
	next := s.reader.Open().(func() func(*T) bool)()
	switch {
	case !next(&value):
		return zero, fmt.Errorf("the side input of %v is empty for the window %v", reflect.TypeFor[T](), window)
	case next(&extra):
		return zero, fmt.Errorf("the side input of %v has several elements for the window %v", reflect.TypeFor[T](), window)
	}
	s.bundle, s.window, s.value = bundle, window, value
	return value, nil
}

// SideIter is a side input with any number of elements. Make it an exported field
// of a struct step, and read it in Process.
type SideIter[T any] struct {
	// From is a collection of T.
	From beam.PCollection `json:"-"`

	reader hosted.SideReader
}

// All returns the side input's elements for the current window, in no set order.
func (s *SideIter[T]) All() iter.Seq[T] {
	return func(yield func(T) bool) { drain(s.reader.Open().(func() func(*T) bool)(), yield) }
}

// SideMap is a side input that is looked up by key. Make it an exported field of a
// struct step, and read it in Process.
type SideMap[K, V any] struct {
	// From is a collection of Beam's KV<K, V>.
	From beam.PCollection `json:"-"`

	reader hosted.SideReader
}

// Get returns the values that key has for the current window, in no set order.
func (s *SideMap[K, V]) Get(key K) []V {
	var values []V
	drain(s.reader.Open().(func(K) func(*V) bool)(key), func(value V) bool {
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

// sideInput is a pointer to a SideValue, SideIter or SideMap.
type sideInput interface{ describe() hosted.Side }

func (s *SideValue[T]) describe() hosted.Side {
	return hosted.Side{From: s.From, Reader: &s.reader,
		ElementTypes: []reflect.Type{reflect.TypeFor[T]()}, Param: reflect.TypeFor[func() func(*T) bool]()}
}

func (s *SideIter[T]) describe() hosted.Side {
	return hosted.Side{From: s.From, Reader: &s.reader,
		ElementTypes: []reflect.Type{reflect.TypeFor[T]()}, Param: reflect.TypeFor[func() func(*T) bool]()}
}

func (s *SideMap[K, V]) describe() hosted.Side {
	return hosted.Side{From: s.From, Reader: &s.reader,
		ElementTypes: []reflect.Type{reflect.TypeFor[K](), reflect.TypeFor[V]()}, Param: reflect.TypeFor[func(K) func(*V) bool]()}
}

// sideTypes is the hosted.SideTypes of these three.
type sideTypes struct{}

func (sideTypes) Has(t reflect.Type) bool {
	// A user's struct that embeds one of them has its methods too, but is in another package.
	return t.PkgPath() == reflect.TypeFor[sideTypes]().PkgPath() && reflect.PointerTo(t).Implements(reflect.TypeFor[sideInput]())
}

func (sideTypes) Describe(field reflect.Value) hosted.Side {
	return field.Addr().Interface().(sideInput).describe()
}
