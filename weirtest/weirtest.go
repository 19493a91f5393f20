package weirtest

import (
	"bytes"
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"sync"
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/runners"

	"github.com/weirstream/weir"
	_ "github.com/weirstream/weir/runner" // the default runner
)

func init() {
	register.DoFn1x1[beam.T, error](&collectFn{})
}

var initBeam = sync.OnceFunc(func() {
	if !beam.Initialized() {
		beam.Init()
	}
})

// Run runs the chain that build makes on inputs, and returns its outputs and the
// failures of all its steps, each in no particular order. It fails the test if
// the job does. The scope is for side inputs and other transforms.
//
// Elements come back through their Beam coder, as they would from a shuffle.
//
// The job runs on Weir's embedded broker, and needs no TestMain. With the flag
// --runner it runs on that runner instead, whose workers must be on this machine.
func Run[In, Out any](t testing.TB, inputs []In, build func(beam.Scope, weir.Composer[In]) weir.Composer[Out]) ([]Out, []weir.Failure) {
	t.Helper()
	initBeam()
	p, s := beam.NewPipelineWithRoot()
	result := build(s, weir.Of[In](s, beam.CreateList(s.Scope("weirtest.Inputs"), inputs))).Result()
	outputs := collect[Out](t, s.Scope("weirtest.Outputs"), result.Output)
	failures := collect[weir.Failure](t, s.Scope("weirtest.Failures"), result.Failures)

	if _, err := beam.Run(t.Context(), cmp.Or(*runners.Runner, "weir"), p); err != nil {
		t.Fatalf("weirtest: the job failed: %v", err)
	}
	return outputs(), failures()
}

// collect returns a function that gives a collection's elements once the job has run.
func collect[T any](t testing.TB, s beam.Scope, elements beam.PCollection) func() []T {
	dir, elementType := t.TempDir(), reflect.TypeFor[T]()
	beam.ParDo0(s, &collectFn{Dir: dir, Type: beam.EncodedType{T: elementType}}, elements)

	return func() []T {
		t.Helper()
		files, err := os.ReadDir(dir)
		if err != nil {
			t.Fatalf("weirtest: %v", err)
		}
		var all []T
		decoder := beam.NewElementDecoder(elementType)
		for _, file := range files {
			data, err := os.ReadFile(filepath.Join(dir, file.Name()))
			for r := bytes.NewReader(data); err == nil && r.Len() > 0; {
				var value beam.T
				if value, err = decoder.Decode(r); err == nil {
					all = append(all, value.(T))
				}
			}
			if err != nil {
				t.Fatalf("weirtest: reading back a %v: %v", elementType, err)
			}
		}
		return all
	}
}

// collectFn writes each bundle's elements to a file, which also works from a worker in another process.
type collectFn struct {
	Dir  string
	Type beam.EncodedType

	encoder beam.ElementEncoder
	encoded bytes.Buffer
}

func (fn *collectFn) Setup() { fn.encoder = beam.NewElementEncoder(fn.Type.T) }

func (fn *collectFn) ProcessElement(value beam.T) error { return fn.encoder.Encode(value, &fn.encoded) }

func (fn *collectFn) FinishBundle() error {
	file, err := os.CreateTemp(fn.Dir, "bundle")
	if err != nil {
		return err
	}
	_, err = fn.encoded.WriteTo(file)
	return errors.Join(err, file.Close())
}
