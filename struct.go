package weir

import (
	"context"
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
)

// StructFn declares S, a pointer to a struct, as a kind of step. It returns the
// function that makes a step from a configured S:
//
//	var convert = weir.StructFn[*Convert]()
//
//	weir.Apply(c, "Convert", convert(&Convert{Currency: *currency}))
//
// Process gives its outputs to emit. They go on only once it has returned nil: an
// error or a panic gives one [Failure] and no output. Its context serves
// [EventTime] and [Window], so an element in several windows is processed in each.
//
// Exported fields reach the workers as JSON, except that those of the types
// [SideValue], [SideIter] and [SideMap] are side inputs. Each instance of S is
// used by one goroutine at a time.
//
// S may have the methods Setup, StartBundle, FinishBundle and Teardown, which Beam
// calls as it does a DoFn's. Each may take a context and may return an error,
// which goes to the runner with the step's name.
func StructFn[S interface {
	Process(ctx context.Context, in In, emit func(Out)) error
}, In, Out any]() func(S) Step[In, Out] {
	bind := func(s *structStep) func(context.Context, beam.T) error {
		step := s.value.Interface().(S)
		emit := func(out Out) { s.add(out) }
		return func(ctx context.Context, in beam.T) error { return step.Process(ctx, in.(In), emit) }
	}
	d := declareStruct(reflect.TypeFor[S](), reflect.TypeFor[In](), reflect.TypeFor[Out](), bind)
	return func(config S) Step[In, Out] { return Step[In, Out]{configureStruct(d, reflect.ValueOf(config))} }
}

func declareStruct(t, in, out reflect.Type, bind func(*structStep) func(context.Context, beam.T) error) declaration {
	if !isStructPointer(t) {
		return declaration{err: fmt.Errorf("weir.StructFn needs a pointer to a struct as its type argument, not %v", t)}
	}
	t = t.Elem()
	for _, name := range []string{setupMethod, startBundleMethod, finishBundleMethod, teardownMethod} {
		if m := reflect.New(t).MethodByName(name); m.IsValid() && lifecycleFunc(m) == nil {
			return declaration{err: fmt.Errorf("%v.%s is a %v; make it a func(context.Context) error", t, name, m.Type())}
		}
	}
	b := &blueprint{window: true, bundleMethods: []string{startBundleMethod, finishBundleMethod}}
	types := []reflect.Type{in, out}
	for _, side := range sideFields(reflect.New(t)) {
		b.sides = append(b.sides, side.param())
		types = append(types, side.elementTypes()...)
	}
	b.open = func(fields json.RawMessage, f *frame) (instance, error) {
		value, err := decodeFields(t, fields)
		if err != nil {
			return nil, err
		}
		s := &structStep{value: value, frame: f}
		for i, side := range sideFields(value) {
			side.bind(sideReader{step: s, index: i})
		}
		s.call = bind(s)
		return s, nil
	}
	return blueprints.declare("StructFn", false, b, types...)
}

func configureStruct(d declaration, config reflect.Value) stepSpec {
	spec := configured(d, config)
	if spec.declaration.err != nil {
		return spec
	}
	name := config.Type().Elem().String()
	err := checkSent(config.Elem(), name, true)
	for _, side := range sideFields(config) {
		if sideErr := checkSide(side); sideErr != nil {
			err = errors.Join(err, fmt.Errorf("the side input %s.%s %w", name, side.name, sideErr))
		}
		spec.sides = append(spec.sides, side.source())
	}
	spec.declaration.err = err
	return spec
}

// checkSent refuses a configuration with a value that would not reach a worker.
// It runs after json.Marshal has shown that the value has no cycle.
func checkSent(v reflect.Value, path string, top bool) (err error) {
	t := v.Type()
	if p := reflect.PointerTo(t); p.Implements(reflect.TypeFor[json.Marshaler]()) || p.Implements(reflect.TypeFor[encoding.TextMarshaler]()) {
		return nil
	}
	switch v.Kind() {
	case reflect.Pointer:
		if !v.IsNil() {
			return checkSent(v.Elem(), path, false)
		}
	case reflect.Slice, reflect.Array, reflect.Map:
		for _, element := range v.Seq2() {
			if err := checkSent(element, path, false); err != nil {
				return err
			}
		}
	case reflect.Struct:
		for field, value := range v.Fields() {
			path := path + "." + field.Name
			switch {
			case isSide(field) && top:
			case isSide(field):
				err = fmt.Errorf("%s is nested; make each side input an exported field of the step's own struct", path)
			case isEncoded(field) && field.Tag.Get("json") != "-":
				err = checkSent(value, path, false)
			case !value.IsZero():
				err = fmt.Errorf("%s is set but would not reach a worker; export it, or set it in Setup", path)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// structStep is the instance of a struct step.
type structStep struct {
	value reflect.Value // a pointer to the struct
	frame *frame
	call  func(context.Context, beam.T) error // Process, whose outputs go to add

	bundle     int  // counts the bundles, so that side inputs know when to read anew
	processing bool // Process is running.
	outputs    []beam.U
}

func (s *structStep) process(ctx context.Context, in beam.T, out []beam.U) ([]beam.U, error) {
	s.processing, s.outputs = true, out
	defer func() { s.processing = false }()
	err := s.call(context.WithValue(ctx, placeKey{}, place{s.frame.time, s.frame.window}), in)
	return s.outputs, err
}

func (s *structStep) add(out beam.U) {
	if !s.processing {
		panic("emit was called after Process had returned; the output would be lost")
	}
	s.outputs = append(s.outputs, out)
}

func (s *structStep) lifecycle(ctx context.Context, method string) ([]beam.U, error) {
	if method == startBundleMethod {
		s.bundle++
	}
	if m := s.value.MethodByName(method); m.IsValid() {
		return nil, lifecycleFunc(m)(ctx)
	}
	return nil, nil
}

// lifecycleFunc returns a lifecycle method in its fullest form, or nil if it has
// none of the allowed ones.
func lifecycleFunc(method reflect.Value) func(context.Context) error {
	switch m := method.Interface().(type) {
	case func(context.Context) error:
		return m
	case func() error:
		return func(context.Context) error { return m() }
	case func(context.Context):
		return func(ctx context.Context) error { m(ctx); return nil }
	case func():
		return func(context.Context) error { m(); return nil }
	}
	return nil
}
