package weir

import (
	"iter"
	"reflect"
	"time"

	"github.com/weirstream/weir/internal/compose/dofn"
	"github.com/weirstream/weir/internal/compose/keyed"
)

// ValueState is one T for each key of a [KeyedFn] step. Make it an exported field of the step's struct.
//
// Like all state it holds encoded copies, so changing what Get has returned stores nothing. A value
// that cannot be encoded, or takes more than 63 MiB, fails the call.
type ValueState[T any] struct {
	// TTL is how long, in event time, the value lives after the latest event time at which it was set, or after
	// the watermark if that was later then. A call with a later one does not see it, and it is freed once the watermark has passed. Zero means for ever.
	TTL time.Duration

	cell keyed.Cell
}

// Get returns the key's value, and whether it has one.
func (s *ValueState[T]) Get() (T, bool) {
	value, ok := s.cell.Get(nil).(T)
	return value, ok
}

// Set replaces the key's value.
func (s *ValueState[T]) Set(value T) { s.cell.Set(nil, value) }

// Clear removes the key's value.
func (s *ValueState[T]) Clear() { s.cell.Delete(nil) }

// ListState is a list of T for each key of a [KeyedFn] step. It need not fit in memory.
type ListState[T any] struct {
	// TTL is as for [ValueState], for each item from when it was added.
	TTL time.Duration

	cell keyed.Cell
}

// Add puts an item at the end of the key's list.
func (s *ListState[T]) Add(item T) { s.cell.Add(item) }

// All returns the key's items in the order in which they were added.
func (s *ListState[T]) All() iter.Seq[T] {
	return func(yield func(T) bool) {
		for _, item := range s.cell.All(false) {
			if !yield(item.(T)) {
				return
			}
		}
	}
}

// Clear removes all the key's items.
func (s *ListState[T]) Clear() { s.cell.Clear() }

// MapState is a map from K to V for each key of a [KeyedFn] step. It need not fit in memory. An encoded K may take 64 KiB.
type MapState[K comparable, V any] struct {
	// TTL is as for [ValueState], for each entry.
	TTL time.Duration

	cell keyed.Cell
}

// Get returns the value of an entry, and whether there is one.
func (s *MapState[K, V]) Get(key K) (V, bool) {
	value, ok := s.cell.Get(key).(V)
	return value, ok
}

// Set adds or replaces an entry.
func (s *MapState[K, V]) Set(key K, value V) { s.cell.Set(key, value) }

// Delete removes an entry, if it is there.
func (s *MapState[K, V]) Delete(key K) { s.cell.Delete(key) }

// All returns the entries in the order of their encoded keys. They may be set and deleted meanwhile.
func (s *MapState[K, V]) All() iter.Seq2[K, V] {
	return func(yield func(K, V) bool) {
		for key, value := range s.cell.All(true) {
			if !yield(key.(K), value.(V)) {
				return
			}
		}
	}
}

// Clear removes all entries.
func (s *MapState[K, V]) Clear() { s.cell.Clear() }

// EventTimers is the timers in event time of each key of a [KeyedFn] step. Make it an exported field of the step's struct, which
// then needs an OnTimer method. A key has one timer for each name, of at most 64 KiB: setting it again moves it.
type EventTimers struct {
	access *keyed.Access
}

// Set sets a timer that fires once the watermark has passed at. Its outputs have that event time.
func (s *EventTimers) Set(name string, at time.Time) { s.access.SetAt(name, at) }

// Clear removes a timer, if it is set.
func (s *EventTimers) Clear(name string) { s.access.ClearTimer(name) }

// ClockTimers is [EventTimers] in processing time. A struct may have both, which then share their names.
type ClockTimers struct {
	access *keyed.Access
}

// Set sets a timer that fires when the delay has passed on the clock. Its outputs have
// that time of the clock as their event time, or the watermark if that is later.
func (s *ClockTimers) Set(name string, delay time.Duration) { s.access.SetAfter(name, delay) }

// Clear removes a timer, if it is set.
func (s *ClockTimers) Clear(name string) { s.access.ClearTimer(name) }

// cell is a pointer to one of the types above.
type cell interface {
	describe() (part dofn.Part, ttl time.Duration)
	bind(access *keyed.Access, field string)
}

func (s *ValueState[T]) describe() (dofn.Part, time.Duration) {
	return dofn.Part{Kind: "value", Types: []reflect.Type{reflect.TypeFor[T]()}}, s.TTL
}

func (s *ListState[T]) describe() (dofn.Part, time.Duration) {
	return dofn.Part{Kind: "list", Types: []reflect.Type{reflect.TypeFor[T]()}}, s.TTL
}

func (s *MapState[K, V]) describe() (dofn.Part, time.Duration) {
	return dofn.Part{Kind: "map", Types: []reflect.Type{reflect.TypeFor[K](), reflect.TypeFor[V]()}}, s.TTL
}

func (*EventTimers) describe() (dofn.Part, time.Duration) { return dofn.Part{}, 0 }
func (*ClockTimers) describe() (dofn.Part, time.Duration) { return dofn.Part{}, 0 }

func (s *ValueState[T]) bind(access *keyed.Access, field string) {
	s.cell = keyed.NewCell(access, field, s.TTL, nil, reflect.TypeFor[T]())
}

func (s *ListState[T]) bind(access *keyed.Access, field string) {
	s.cell = keyed.NewCell(access, field, s.TTL, nil, reflect.TypeFor[T]())
}

func (s *MapState[K, V]) bind(access *keyed.Access, field string) {
	s.cell = keyed.NewCell(access, field, s.TTL, reflect.TypeFor[K](), reflect.TypeFor[V]())
}

func (s *EventTimers) bind(access *keyed.Access, _ string) { s.access = access }
func (s *ClockTimers) bind(access *keyed.Access, _ string) { s.access = access }
