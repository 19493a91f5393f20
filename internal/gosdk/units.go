package gosdk

import (
	"fmt"
	"reflect"
	"regexp"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/runtime/exec"
)

// unit is one of the objects that the SDK runs a stage with.
//
// The SDK names no step for a panic or a failed Teardown, and a function's name
// does not tell apart the steps that share it. So the units are read, never
// written, by reflection. If the SDK's fields change, none are found, and the blame is a guess.
type unit struct {
	// address is the unit's pointer as a stack trace prints it.
	address string
	// step is empty for a unit that does not know its step.
	step   string
	failed bool
}

func unitsOf(plan *exec.Plan) []unit {
	list := field(reflect.ValueOf(plan), "units")
	if list.Kind() != reflect.Slice {
		return nil
	}
	var units []unit
	for i := range list.Len() {
		outer := list.Index(i).Elem()
		// Splittable DoFns and lifted combiners wrap the unit that calls the user's code.
		for _, v := range []reflect.Value{outer, field(outer, "PDo"), field(outer, "Combine")} {
			if v.Kind() != reflect.Pointer {
				continue
			}
			u := unit{address: fmt.Sprintf("%#x", v.Pointer())}
			if step := field(v, "PID"); step.Kind() == reflect.String {
				u.step = step.String()
			}
			err := field(field(v, "err"), "err")
			u.failed = err.Kind() == reflect.Interface && !err.IsNil()
			units = append(units, u)
		}
	}
	return units
}

// field returns a field of a struct or of a pointer to one, or the zero Value.
func field(v reflect.Value, name string) reflect.Value {
	if v = reflect.Indirect(v); v.Kind() != reflect.Struct {
		return reflect.Value{}
	}
	return v.FieldByName(name)
}

// A trace marks an argument that may be stale with a question mark.
var unitFrame = regexp.MustCompile(`/exec\.\(\*\w+\)\.\w+\((0x[0-9a-f]+)[,)]`)

// runningStep returns the step of the innermost unit on a stack, or "".
func runningStep(units []unit, stack string) string {
	for _, frame := range unitFrame.FindAllStringSubmatch(stack, -1) {
		for _, u := range units {
			if u.address == frame[1] {
				return u.step
			}
		}
	}
	return ""
}

// failedStep returns the first step that has returned an error, or "".
func failedStep(units []unit) string {
	for _, u := range units {
		if u.failed {
			return u.step
		}
	}
	return ""
}
