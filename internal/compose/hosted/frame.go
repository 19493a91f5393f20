package hosted

import (
	"fmt"
	"reflect"
	"slices"
	"sync"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
)

// Setting is what Beam gives a call besides its element.
type Setting struct {
	Pane   beam.PaneInfo
	Window beam.Window
	Time   beam.EventTime
	passed []any // the side inputs
}

// Clone returns a setting that outlasts the call.
func (s Setting) Clone() Setting {
	s.passed = slices.Clone(s.passed)
	return s
}

// Frame is what a host and its instance share about the call in progress.
type Frame struct {
	Setting
	sides []reflect.Value

	// Times holds the event time of each output, if the instance sets them.
	Times []beam.EventTime
	// Broken is set if the runner failed to serve a side input, for which no
	// element is to blame.
	Broken error

	// reading is held while a side input is read, which uses the runner's state.
	reading sync.Mutex
	revoked bool
}

// Set prepares the frame for a call in s.
func (f *Frame) Set(s Setting) {
	f.Pane, f.Window, f.Time = s.Pane, s.Window, s.Time
	f.SetSides(s.passed)
}

// Revoke waits for a read of a side input to end, and makes every later one panic. It returns Broken.
func (f *Frame) Revoke() error {
	f.reading.Lock()
	defer f.reading.Unlock()
	f.revoked = true
	return f.Broken
}

// SetSides takes the side inputs, as Beam has passed them to the host.
func (f *Frame) SetSides(sides []any) {
	f.passed, f.sides = append(f.passed[:0], sides...), f.sides[:0]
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
		f.reading.Lock()
		defer f.reading.Unlock()
		if f.revoked {
			// An empty side input could make the call do harm.
			panic("a side input was read by a call that had been abandoned after its Timeout")
		}
		defer func() {
			if r := recover(); r != nil {
				f.Broken = fmt.Errorf("reading a side input: %v", r)
				panic(r)
			}
		}()
		return []reflect.Value{f.watch(side.Call(args)[0])}
	})
}
