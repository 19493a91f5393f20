package test

import (
	"flag"
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
)

func init() {
	flag.String("test_greeting", "", "a flag for a DoFn to read")
	declare(readGreeting)
}

func readGreeting([]byte) string { return beam.PipelineOptions.Get("test_greeting") }

func TestADoFnReadsTheProgramsFlagsAsPipelineOptions(t *testing.T) {
	if err := flag.Set("test_greeting", "hello"); err != nil {
		t.Fatal(err)
	}
	j := newJob(t, 1)
	j.expect(beam.ParDo(j.s, readGreeting, beam.Impulse(j.s)), "hello")
	j.run()
}
