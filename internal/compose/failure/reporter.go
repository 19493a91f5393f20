package failure

import (
	"context"
	"fmt"
	"reflect"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/metrics"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/log"

	"github.com/weirstream/weir/internal/compose/exact"
	"github.com/weirstream/weir/internal/compose/witness"
)

// failureCounter counts the failures of a step. Beam keys a metric by a transform's
// position, so the counter itself has the step's name.
func failureCounter(step string) beam.Counter {
	return beam.NewCounter(witness.FailuresNamespace, step)
}

// publish counts a failure, and shows it to the runner's status page if there is one.
// element is the input if nothing masks it, and else nil.
func publish(ctx context.Context, counter beam.Counter, f *Record, element beam.T) {
	counter.Inc(ctx, 1)
	if see := witness.Of(ctx); see != nil {
		see(witness.Failure{
			Transform: metrics.GetTransformID(ctx), At: f.Timestamp, HasOrigin: f.HasOrigin, Origin: f.OriginElement,
			Input: f.InputElement, Element: element, Type: f.ExceptionType, Message: withoutMark(f.ExceptionMessage), Stack: f.StackTrace,
		})
	}
}

// Count counts a failure that a step has made without a [Reporter].
func Count(ctx context.Context, step string, f *Record) { publish(ctx, failureCounter(step), f, nil) }

// Reporter makes and counts the failures of one step. No user code that it runs
// can fail the job.
type Reporter struct {
	step    string
	counter beam.Counter
	input   Formatter
	origin  Formatter // zero if untracked
	limit   int       // see Limit

	tickets    ticketing
	masksInput bool
	hasHistory bool // The origin is a [HistoryOrigin].
}

// NewReporter returns the reporter of a step. The keys input and origin are those of
// its formatters, and are empty if it has none. If its elements are to be encoded,
// encoded is the type of its input.
func NewReporter(step, input, origin string, encoded reflect.Type) (r Reporter, err error) {
	r = Reporter{step: step, counter: failureCounter(step), masksInput: input != "", hasHistory: origin == HistoryOrigin.Key}
	if r.hasHistory {
		origin = ""
	}
	r.input.format = func(element beam.T) string { return formatElement(element) }
	if input != "" {
		if r.input, err = Formatters.Lookup(input); err != nil {
			return r, err
		}
	}
	if origin != "" {
		if r.origin, err = Formatters.Lookup(origin); err != nil {
			return r, err
		}
	}
	if encoded != nil {
		r.input.encoder = beamEncoder(encoded)
		if origin != "" && r.origin.encoder == nil {
			r.origin.encoder = beamEncoder(r.origin.elementType)
		}
	}
	return r, nil
}

// Report returns the record of err, and counts it.
func (r *Reporter) Report(ctx context.Context, origin beam.X, in beam.T, err error) Record {
	if r.origin.format != nil {
		// An origin that stays of another type is reported as unavailable.
		origin, _ = exact.Restore(origin, r.origin.elementType)
	}
	// The bytes come first, since a formatter may mask its element in place.
	inputBytes, inputCoder := r.encodeInput(ctx, origin, in)
	originBytes, originCoder := r.encode(ctx, "origin", r.origin.encoder, origin)

	f := newRecord(r.step, safely("input element", func() string { return r.input.format(in) }), err)
	f.InputElementBytes, f.InputElementCoder = inputBytes, inputCoder
	f.OriginElementBytes, f.OriginElementCoder = originBytes, originCoder
	r.shrink(ctx, &f)
	if r.origin.format != nil {
		r.showOrigin(origin, &f)
	}
	if r.masksInput {
		in = nil
	}
	publish(ctx, r.counter, &f, in)
	return f
}

// Adopt gives an origin to a record that was made elsewhere, and counts it. The origin is nil if it is lost.
func (r *Reporter) Adopt(ctx context.Context, origin beam.X, f *Record) {
	if origin != nil {
		f.OriginElementBytes, f.OriginElementCoder = r.encode(ctx, "origin", r.origin.encoder, origin)
		r.showOrigin(origin, f)
	}
	publish(ctx, r.counter, f, nil)
}

func (r *Reporter) showOrigin(origin beam.X, f *Record) {
	f.HasOrigin = true
	f.OriginElement = fit(safely("origin", func() string { return r.origin.format(origin) }), elementLimit)
}

func (r *Reporter) encode(ctx context.Context, part string, e *encoder, element beam.T) (data []byte, coder string) {
	if e == nil {
		return nil, ""
	}
	var err error
	problem := try(func() { data, err = e.encode(element) })
	if err != nil {
		// Only the type: the message may quote the element.
		problem = fmt.Errorf("failed with %s", specificType(err))
	}
	if problem != nil {
		log.Warnf(ctx, "weir: step %q: a failure has no encoded %s: the coder %q %v", r.step, part, e.name, problem)
		return nil, ""
	}
	// A copy, since an encoder may return the element's own memory or reuse a buffer.
	return append([]byte{}, data...), e.name
}
