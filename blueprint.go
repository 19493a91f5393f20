package weir

import (
	"context"
	"encoding/json"
	"fmt"
	"reflect"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
)

// The methods of a DoFn, by the names that Beam and a hosted step share.
const (
	processMethod      = "ProcessElement"
	setupMethod        = "Setup"
	startBundleMethod  = "StartBundle"
	finishBundleMethod = "FinishBundle"
	teardownMethod     = "Teardown"
)

// blueprint describes a hosted step: a struct step or an adapted DoFn.
type blueprint struct {
	window        bool           // It reads the window, so it runs once in each.
	sides         []reflect.Type // the Beam parameter of each side input
	bundleMethods []string       // which of StartBundle and FinishBundle it needs
	emitsAtFinish bool           // Its FinishBundle can give outputs.

	// open makes an instance from its configuration. The instance may keep the frame.
	open func(fields json.RawMessage, f *frame) (instance, error)
}

// instance is a hosted step in one DoFn. Like a processor, neither method emits.
type instance interface {
	process(ctx context.Context, in beam.T, out []beam.U) ([]beam.U, error)
	lifecycle(ctx context.Context, method string) ([]beam.U, error)
}

// frame is what a host and its instance share about the call in progress.
type frame struct {
	pane   beam.PaneInfo
	window beam.Window
	time   beam.EventTime
	sides  []reflect.Value

	// times holds the event time of each output, if the instance sets them.
	times []beam.EventTime
	// broken is set if the runner failed to serve a side input, for which no
	// element is to blame.
	broken error
}

// watch notes a panic in a side input's reader, which is how Beam reports that it
// lost the runner. The guard would otherwise make a dead letter of a good element.
func (f *frame) watch(side reflect.Value) reflect.Value {
	if side.Kind() != reflect.Func {
		return side
	}
	return reflect.MakeFunc(side.Type(), func(args []reflect.Value) []reflect.Value {
		defer func() {
			if r := recover(); r != nil {
				f.broken = fmt.Errorf("reading a side input: %v", r)
				panic(r)
			}
		}()
		return []reflect.Value{f.watch(side.Call(args)[0])}
	})
}

// configured returns the step that runs a blueprint with the exported fields of
// the struct that config points to.
func configured(d declaration, config reflect.Value) stepSpec {
	spec := stepSpec{declaration: d, hosted: true}
	if d.err != nil {
		return spec
	}
	if config.IsNil() {
		spec.declaration.err = fmt.Errorf("its %v is nil; pass &%v{}", config.Type(), config.Type().Elem())
		return spec
	}
	var err error
	if spec.fields, err = json.Marshal(config.Interface()); err == nil {
		_, err = decodeFields(config.Type().Elem(), spec.fields)
	}
	if err != nil {
		spec.declaration.err = fmt.Errorf("the exported fields of %v must reach a worker as JSON; "+
			"make other values in Setup and keep them in unexported fields: %w", config.Type().Elem(), err)
	}
	return spec
}

// decodeFields returns a pointer to a new t with the given exported fields.
func decodeFields(t reflect.Type, fields json.RawMessage) (reflect.Value, error) {
	value := reflect.New(t)
	return value, json.Unmarshal(fields, value.Interface())
}

func isStructPointer(t reflect.Type) bool {
	return t.Kind() == reflect.Pointer && t.Elem().Kind() == reflect.Struct
}
