// Package failures turns dead letters back into the composer's failures. It is apart
// from package format, which the weir command uses, because it links Beam.
package failures

import (
	"cmp"
	"fmt"

	"github.com/weirstream/weir/internal/compose/failure"
	"github.com/weirstream/weir/internal/compose/resume"
	"github.com/weirstream/weir/internal/kafka/spec"
	"github.com/weirstream/weir/internal/letters/format"
)

// The values of a failure's OriginElementCoder under which its bytes are a Kafka record.
const (
	RecordCoder      = spec.RecordCoder
	CoordinatesCoder = "weir:kafka-coordinates" // a record without its key, value and headers
)

// Record has the fields of weir.Failure.
type Record = failure.Record

// Addressed completes the ticket of a failure, if it has one, with what its step does not know.
func Addressed(f Record, application string, eventTime int64) Record {
	f.AmendTicket(func(t *resume.Ticket) {
		t.Application, t.Time = cmp.Or(t.Application, application), cmp.Or(t.Time, &eventTime)
	})
	return f
}

// FromLetter returns the failure that a letter of any format stands for.
func FromLetter(l format.Letter) failure.Record {
	f := failure.Record{
		PipelineStep:       l.Step,
		InputElement:       l.Input,
		OriginElement:      l.Origin,
		HasOrigin:          l.HasOrigin,
		ExceptionType:      l.ErrorType,
		ExceptionMessage:   l.Message,
		StackTrace:         l.StackTrace,
		Timestamp:          l.Time,
		Attempts:           l.Attempts,
		InputElementBytes:  l.EncodedInput.Bytes,
		InputElementCoder:  l.EncodedInput.Coder,
		OriginElementBytes: l.EncodedOrigin.Bytes,
		OriginElementCoder: l.EncodedOrigin.Coder,
	}
	if l.Format != format.Weir {
		fitted := failure.New(l.Step, l.Origin, foreignError{l.Message, l.StackTrace})
		f.PipelineStep, f.OriginElement = fitted.PipelineStep, fitted.InputElement
		f.ExceptionMessage, f.StackTrace = fitted.ExceptionMessage, fitted.StackTrace
		f.ExceptionType = failure.New(l.ErrorType, "", foreignError{}).PipelineStep
	} else if l.Source != nil {
		f.OriginElement = failure.New(l.Step, l.Origin, foreignError{}).InputElement
	}
	if l.Source != nil {
		f.OriginElementBytes, f.OriginElementCoder = l.Source.Append(nil), RecordCoder
		if l.Omitted {
			f.OriginElementCoder = CoordinatesCoder
		}
	}
	return f
}

// foreignError takes raw text through failure.New, which makes it valid UTF-8
// within a Failure's limits.
type foreignError struct{ message, stack string }

func (e foreignError) Error() string { return e.message }

func (e foreignError) Format(w fmt.State, _ rune) { fmt.Fprint(w, e.stack) }
