package dlq

import (
	"github.com/weirstream/weir"
	"github.com/weirstream/weir/internal/kafka/spec"
	"github.com/weirstream/weir/internal/letters/failures"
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
	l.Source, l.Omitted = new(spec.Record), f.OriginElementCoder == failures.CoordinatesCoder
	return l, l.Source.Parse(f.OriginElementBytes)
}
