package steps

import (
	"fmt"
	"strconv"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
)

func init() { Declare(emitNumbers{}, keyByRemainder{}, DropAll, Add, SumGroup) }

// Numbers is the ints from 0 up to n, spread over the slots.
func Numbers(s beam.Scope, n int) beam.PCollection {
	s = s.Scope("numbers")
	return beam.Reshuffle(s, beam.ParDo(s, &emitNumbers{N: n}, beam.Impulse(s)))
}

type emitNumbers struct{ N int }

func (f *emitNumbers) ProcessElement(_ []byte, emit func(int)) {
	for i := range f.N {
		emit(i)
	}
}

// NumberTexts is what to expect of Numbers.
func NumberTexts(n int) []string {
	texts := make([]string, n)
	for i := range texts {
		texts[i] = strconv.Itoa(i)
	}
	return texts
}

// Keyed pairs each int with its remainder after division by keys.
func Keyed(s beam.Scope, keys int, ints beam.PCollection) beam.PCollection {
	return beam.ParDo(s, &keyByRemainder{Keys: keys}, ints)
}

type keyByRemainder struct{ Keys int }

func (f *keyByRemainder) ProcessElement(n int) (int, int) { return n % f.Keys, n }

// SumsByRemainder is what to expect of SumGroup after Keyed and Numbers.
func SumsByRemainder(n, keys int) []string {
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

// Add is the combiner of sums.
func Add(a, b int) int { return a + b }

// SumGroup adds up the values of a group.
func SumGroup(key beam.X, values func(*int) bool) (beam.X, int) {
	sum := 0
	for v := 0; values(&v); {
		sum += v
	}
	return key, sum
}

// DropAll emits nothing.
func DropAll(beam.T, func(beam.T)) {}
