package test

import (
	"context"
	"fmt"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/mtime"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"
)

func init() {
	declare(emitNumbers{}, keyByRemainder{}, event{}, emitEvent, tapFn{}, dropAll, add, sumGroup)
}

// numbers is the ints from 0 up to n, spread over the slots.
func numbers(s beam.Scope, n int) beam.PCollection {
	s = s.Scope("numbers")
	return beam.Reshuffle(s, beam.ParDo(s, &emitNumbers{N: n}, beam.Impulse(s)))
}

type emitNumbers struct{ N int }

func (f *emitNumbers) ProcessElement(_ []byte, emit func(int)) {
	for i := range f.N {
		emit(i)
	}
}

// numberTexts is what to expect of numbers.
func numberTexts(n int) []string {
	texts := make([]string, n)
	for i := range texts {
		texts[i] = strconv.Itoa(i)
	}
	return texts
}

// keyed pairs each int with its remainder after division by keys.
func keyed(s beam.Scope, keys int, ints beam.PCollection) beam.PCollection {
	return beam.ParDo(s, &keyByRemainder{Keys: keys}, ints)
}

type keyByRemainder struct{ Keys int }

func (f *keyByRemainder) ProcessElement(n int) (int, int) { return n % f.Keys, n }

// sumsByRemainder is what to expect of sumGroup after keyed numbers.
func sumsByRemainder(n, keys int) []string {
	sums := make([]int, keys)
	for i := range n {
		sums[i%keys] += i
	}
	texts := make([]string, keys)
	for key, sum := range sums {
		texts[key] = fmt.Sprintf("%d: %d", key, sum)
	}
	return texts
}

func add(a, b int) int { return a + b }

func sumGroup(key beam.X, values func(*int) bool) (beam.X, int) {
	sum := 0
	for v := 0; values(&v); {
		sum += v
	}
	return key, sum
}

func dropAll(beam.T, func(beam.T)) {}

// event is a key and a value at a time, in seconds.
type event struct {
	Key   string
	Value int
	At    float64
}

// events is a KV<string,int> with the events' times, spread over the slots.
func events(s beam.Scope, all ...event) beam.PCollection {
	s = s.Scope("events")
	return beam.ParDo(s, emitEvent, beam.Reshuffle(s, beam.CreateList(s, all)))
}

func emitEvent(e event) (beam.EventTime, string, int) {
	return mtime.FromMilliseconds(int64(e.At * 1000)), e.Key, e.Value
}

func fixed(s beam.Scope, size time.Duration, col beam.PCollection) beam.PCollection {
	return beam.WindowInto(s, window.NewFixedWindows(size), col)
}

func sliding(s beam.Scope, period, size time.Duration, col beam.PCollection) beam.PCollection {
	return beam.WindowInto(s, window.NewSlidingWindows(period, size), col)
}

// hook lets a DoFn, whose fields Beam serialises, call a closure of the test.
// It sees every attempt, committed or not, and is called from all slots at once.
type hook int64

var (
	hooks    sync.Map
	lastHook atomic.Int64
)

func (j *job) hook(f func(ctx context.Context, v any)) hook {
	h := hook(lastHook.Add(1))
	hooks.Store(h, f)
	j.t.Cleanup(func() { hooks.Delete(h) })
	return h
}

func (h hook) call(ctx context.Context, v any) {
	if f, ok := hooks.Load(h); ok {
		f.(func(context.Context, any))(ctx, v)
	}
}

// tap passes plain values on, and shows each to f first.
func (j *job) tap(col beam.PCollection, f func(ctx context.Context, v any)) beam.PCollection {
	return beam.ParDo(j.s, &tapFn{Hook: j.hook(f)}, col)
}

type tapFn struct{ Hook hook }

func (f *tapFn) ProcessElement(ctx context.Context, v beam.T) beam.T {
	f.Hook.call(ctx, v)
	return v
}
