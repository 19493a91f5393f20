package model

import (
	"flag"
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/weirstream/weir/test/internal/harness"
	"github.com/weirstream/weir/test/internal/steps"
)

func init() {
	flag.String("test_greeting", "", "a flag for a DoFn to read")
	steps.Declare(readGreeting)
}

func readGreeting([]byte) string { return beam.PipelineOptions.Get("test_greeting") }

func TestADoFnReadsTheProgramsFlagsAsPipelineOptions(t *testing.T) {
	if err := flag.Set("test_greeting", "hello"); err != nil {
		t.Fatal(err)
	}
	j := harness.NewJob(t, 1)
	j.Expect(beam.ParDo(j.S, readGreeting, beam.Impulse(j.S)), "hello")
	j.Run()
}
