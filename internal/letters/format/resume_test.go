package format

import (
	"errors"
	"strings"
	"testing"

	"github.com/weirstream/weir/internal/compose/resume"
	"github.com/weirstream/weir/internal/kafka/spec"
)

func TestALetterThatIsCutKeepsItsTicketLongestAndItsCountOfResumesAlways(t *testing.T) {
	history := resume.History{Resumes: 2, Letter: "letter dlq/0@1 5"}
	l := Letter{Step: "Step", Input: strings.Repeat("i", 3000), Source: &spec.Record{Topic: "in", Value: make([]byte, 3000)}}
	l.Source = l.ResumedSource(history)
	l.EncodedInput = Encoded{resume.TicketCoder, resume.Ticket{Entry: "Step", Value: make([]byte, 2250)}.Encode()}
	for limit, want := range map[int]struct {
		err     error
		omitted bool
	}{7500: {}, 5000: {err: ErrNoInput}, 1500: {ErrNoInput, true}} {
		r, err := l.Record(limit)
		if err != nil {
			t.Fatal(err)
		}
		cut, err := Parse(r)
		if err != nil {
			t.Fatal(err)
		}
		if _, err := cut.Ticket(); !errors.Is(err, want.err) || cut.Omitted != want.omitted || cut.Resumed() != history || r.Size() > limit {
			t.Errorf("in %d bytes it takes %d, is omitted (%t), has the history %v, and its ticket the error %v", limit, r.Size(), cut.Omitted, cut.Resumed(), err)
		}
	}
}
