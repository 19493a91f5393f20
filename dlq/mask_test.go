package dlq_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/dlq"
)

const card = "4111111111111234"

// refuseCard writes one failure to both sinks, and returns it and what each gives back.
func refuseCard(e env, tracked bool, opts ...dlq.Option) (written, fromTopic, fromFiles []weir.Failure, dead string) {
	dead, dir := e.topic(roomy), e.TempDir()
	written = e.run(func(s beam.Scope) beam.PCollection {
		in := weir.Of[string](s, beam.Create(s, card)).With(weir.EncodeElements())
		if tracked {
			in = in.WithOrigin(lastFour)
		}
		failures := weir.Apply(in, "First", refuseText).Result().Failures
		dlq.Write(s, e.cluster, dead, failures, opts...)
		dlq.WriteFiles(s, dir, failures, opts...)
		return failures
	})
	return written, e.read(dead), e.readFiles(dir + "/*"), dead
}

func TestAMaskedOriginLeaksNothingThroughTheInputOrTheEncodedElements(t *testing.T) {
	e := onWeir(t)
	written, fromTopic, fromFiles, dead := refuseCard(e, true)

	want := []weir.Failure{{
		PipelineStep: "First", OriginElement: "****1234", HasOrigin: true,
		ExceptionType: "*errors.errorString", ExceptionMessage: "refused", Timestamp: written[0].Timestamp,
	}}
	equalFailures(t, fromTopic, want)
	equalFailures(t, fromFiles, want)
	letter := e.records(dead, 1)[0]
	if raw := fmt.Sprintf("%s %s %s", letter.Key, letter.Value, letter.Headers); strings.Contains(raw, card) || string(letter.Value) != "****1234" {
		t.Errorf("the letter is %s", raw)
	}
	if _, err := dlq.KafkaRecord(fromTopic[0]); !strings.Contains(fmt.Sprint(err), "dlq.KafkaOrigin") {
		t.Errorf("a masked origin as a record gave %v", err)
	}
}

func TestAFailureIsWrittenWholeIfUnmaskedOrWithoutOrigin(t *testing.T) {
	e := onWeir(t)
	for tracked, opts := range map[bool][]dlq.Option{true: {dlq.Unmasked(), dlq.AtLeastOnce()}, false: nil} {
		written, fromTopic, fromFiles, _ := refuseCard(e, tracked, opts...)
		equalFailures(t, fromTopic, written)
		equalFailures(t, fromFiles, written)
		input, err := weir.DecodeInput[string](fromTopic[0])
		must(t, err)
		equal(t, input, card)
	}
}
