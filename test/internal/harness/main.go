// Package harness runs a pipeline on Weir as a user would, through runner.Run,
// and compares what it committed with what the test expects:
//
//	harness.EachParallelism(t, func(_ *testing.T, j *harness.Job) {
//		j.Expect(beam.Combine(j.S, steps.Add, steps.Numbers(j.S, 4)), "6")
//		j.Run()
//	})
//
// A job uses an embedded broker of its own, and with the build tag kafka the
// Apache Kafka node at $WEIR_TEST_KAFKA. The tests of a package run one at a time,
// since Beam's type registries are not safe for building pipelines concurrently.
//
// This package must link neither Prism nor the job server, which would slow every test's build.
package harness

import (
	"flag"
	"os"
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/log"
)

// Main is the TestMain of a package that runs jobs.
func Main(m *testing.M) {
	log.LogLevel = "warn"
	flag.Parse()
	beam.Init()
	os.Exit(m.Run())
}

// SetFlags sets command-line flags until the test ends.
func SetFlags(t *testing.T, values map[string]string) {
	for name, value := range values {
		old := flag.Lookup(name).Value.String()
		if err := flag.Set(name, value); err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = flag.Set(name, old) })
	}
}
