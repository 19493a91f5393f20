// Package steps has the DoFns and transforms of which the tests of several
// subjects build their pipelines. Times are in seconds. A step that one subject
// alone uses stays with that subject.
package steps

import (
	"reflect"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
)

// Declare registers functions, DoFns and element types with Beam. Call it from
// init. It uses reflection, which compiles far faster than Beam's register package.
func Declare(things ...any) {
	for _, thing := range things {
		if t := reflect.TypeOf(thing); t.Kind() == reflect.Func {
			beam.RegisterFunction(thing)
		} else {
			beam.RegisterType(t)
		}
	}
}
