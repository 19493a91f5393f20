package hosted

import (
	"fmt"
	"reflect"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
)

// Frame is what a host and its instance share about the call in progress.
type Frame struct {
	Pane   beam.PaneInfo
	Window beam.Window
	Time   beam.EventTime
	sides  []reflect.Value

	// Times holds the event time of each output, if the instance sets them.
	Times []beam.EventTime
	// Broken is set if the runner failed to serve a side input, for which no
	// element is to blame.
	Broken error
}

// SetSides takes the side inputs, as Beam has passed them to the host.
func (f *Frame) SetSides(sides []any) {
	f.sides = f.sides[:0]
	for _, side := range sides {
		f.sides = append(f.sides, f.watch(reflect.ValueOf(side)))
	}
}

// watch notes a panic in a side input's reader, which is how Beam reports that it
// lost the runner. The guard would otherwise make a dead letter of a good element.
func (f *Frame) watch(side reflect.Value) reflect.Value {
	if side.Kind() != reflect.Func {
		return side
	}
	return reflect.MakeFunc(side.Type(), func(args []reflect.Value) []reflect.Value {
		defer func() {
			if r := recover(); r != nil {
				f.Broken = fmt.Errorf("reading a side input: %v", r)
				panic(r)
			}
		}()
		return []reflect.Value{f.watch(side.Call(args)[0])}
	})
}
