// Package test tests the runner as a user meets it: through runner.Run and
// --runner=weir. It is one binary, because each takes long to link with Beam.
//
// The tests use the embedded broker, and with the build tag kafka the Apache
// Kafka node at $WEIR_TEST_KAFKA. They run one at a time, since Beam's type
// registries are not safe for building pipelines concurrently.
package test

import (
	"flag"
	"os"
	"reflect"
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/log"
)

func TestMain(m *testing.M) {
	log.LogLevel = "warn"
	flag.Parse()
	beam.Init()
	os.Exit(m.Run())
}

// declare registers functions, DoFns and element types with Beam. Call it from
// init. It uses reflection, which compiles far faster than Beam's register package.
func declare(things ...any) {
	for _, thing := range things {
		if t := reflect.TypeOf(thing); t.Kind() == reflect.Func {
			beam.RegisterFunction(thing)
		} else {
			beam.RegisterType(t)
		}
	}
}
