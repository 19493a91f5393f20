package dlq

import (
	"fmt"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/internal/kafka/spec"
	"github.com/weirstream/weir/internal/letters/format"
)

func toLetter(f weir.Failure) (format.Letter, error) {
	l := format.Letter{
		Step:         f.PipelineStep,
		ErrorType:    f.ExceptionType,
		Message:      f.ExceptionMessage,
		StackTrace:   f.StackTrace,
		Input:        f.InputElement,
		Origin:       f.OriginElement,
		HasOrigin:    f.HasOrigin,
		Time:         f.Timestamp,
		Attempts:     f.Attempts,
		EncodedInput: format.Encoded{Coder: f.InputElementCoder, Bytes: f.InputElementBytes},
	}
	if !hasKafkaOrigin(f) {
		l.EncodedOrigin = format.Encoded{Coder: f.OriginElementCoder, Bytes: f.OriginElementBytes}
		return l, nil
	}
	l.Source, l.Omitted = new(spec.Record), f.OriginElementCoder == coordinatesCoder
	return l, l.Source.Parse(f.OriginElementBytes)
}

func toFailure(l format.Letter) weir.Failure {
	f := weir.Failure{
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
		fitted := weir.NewFailure(l.Step, l.Origin, foreignError{l.Message, l.StackTrace})
		f.PipelineStep, f.OriginElement = fitted.PipelineStep, fitted.InputElement
		f.ExceptionMessage, f.StackTrace = fitted.ExceptionMessage, fitted.StackTrace
		f.ExceptionType = weir.NewFailure(l.ErrorType, "", foreignError{}).PipelineStep
	} else if l.Source != nil {
		f.OriginElement = weir.NewFailure(l.Step, l.Origin, foreignError{}).InputElement
	}
	if l.Source != nil {
		f.OriginElementBytes, f.OriginElementCoder = l.Source.Append(nil), recordCoder
		if l.Omitted {
			f.OriginElementCoder = coordinatesCoder
		}
	}
	return f
}

// foreignError takes raw text through weir.NewFailure, which makes it valid UTF-8
// within a Failure's limits.
type foreignError struct{ message, stack string }

func (e foreignError) Error() string { return e.message }

func (e foreignError) Format(w fmt.State, _ rune) { fmt.Fprint(w, e.stack) }
