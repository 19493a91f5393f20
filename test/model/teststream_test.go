package model

import (
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/weirstream/weir/test/internal/harness"
	"github.com/weirstream/weir/test/internal/script"
)

func TestATestStreamCarriesElementsOfAnyType(t *testing.T) {
	for name, c := range map[string]struct {
		first, second any
		want          []string
	}{
		"strings": {"", "two", []string{" @1", "two @2"}},
		"bytes":   {[]byte{}, []byte{1, 2}, []string{"[] @1", "[1 2] @2"}},
		"ints":    {-1, 300, []string{"-1 @1", "300 @2"}},
		"int64s":  {int64(-1), int64(300), []string{"-1 @1", "300 @2"}},
		"floats":  {0.5, -2.0, []string{"0.5 @1", "-2 @2"}},
		"structs": {place{"NL", 1}, place{}, []string{"{NL 1} @1", "{ 0} @2"}},
		"slices":  {[]string{"x", "y"}, []string{}, []string{"[x y] @1", "[] @2"}},
	} {
		t.Run(name, func(t *testing.T) {
			harness.EachParallelism(t, func(_ *testing.T, j *harness.Job) {
				in := j.TestStream(script.Elements(1, c.first), script.Elements(2, c.second))
				j.ExpectTimed(in, c.want...)
				j.ExpectTimed(beam.Reshuffle(j.S, in), c.want...)
				j.ExpectTimed(beam.Reshuffle(j.S, beam.Flatten(j.S, in, in)), append(c.want, c.want...)...)
				j.Run()
			})
		})
	}
}
