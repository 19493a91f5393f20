// Package passert stands between Beam's conformance suite and Beam's passert, for
// scripts/conformance. An assertion that a runner never executes passes, so the
// script runs each test again with one of its assertions made wrong, and requires
// that it fails.
//
// Without --wrong_assertion, every call is passed on as it is.
package passert

import (
	"flag"
	"fmt"
	"reflect"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/testing/passert"
)

var (
	wrong    = flag.Int("wrong_assertion", 0, "give the assertion with this number, counted from 1, a wrong expectation")
	declared int
)

// nextIsWrong numbers an assertion. The script counts the lines that it prints.
func nextIsWrong() bool {
	declared++
	fmt.Printf("declared assertion %d\n", declared)
	return declared == *wrong
}

// Count expects one element more when it is made wrong.
func Count(s beam.Scope, col beam.PCollection, name string, count int) {
	if nextIsWrong() {
		count++
	}
	passert.Count(s, col, name, count)
}

// Sum expects a sum that is greater by one when it is made wrong.
func Sum(s beam.Scope, col beam.PCollection, name string, size, value int) {
	if nextIsWrong() {
		value++
	}
	passert.Sum(s, col, name, size, value)
}

// Empty expects an element when it is made wrong.
func Empty(s beam.Scope, col beam.PCollection) beam.PCollection {
	if nextIsWrong() {
		return passert.NonEmpty(s, col)
	}
	return passert.Empty(s, col)
}

// Equals expects its first value once more when it is made wrong.
func Equals(s beam.Scope, col beam.PCollection, values ...any) beam.PCollection {
	if nextIsWrong() {
		return expectOneMore(s, col, reflect.ValueOf(values))
	}
	return passert.Equals(s, col, values...)
}

// EqualsList expects its first value once more when it is made wrong.
func EqualsList(s beam.Scope, col beam.PCollection, list any) beam.PCollection {
	if nextIsWrong() {
		return expectOneMore(s, col, reflect.ValueOf(list))
	}
	return passert.EqualsList(s, col, list)
}

func expectOneMore(s beam.Scope, col beam.PCollection, list reflect.Value) beam.PCollection {
	if !list.IsValid() || list.Len() == 0 {
		return passert.NonEmpty(s, col)
	}
	values := []any{list.Index(0).Interface()}
	for _, v := range list.Seq2() {
		values = append(values, v.Interface())
	}
	return passert.Equals(s, col, values...)
}
