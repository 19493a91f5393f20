package weir

import "time"

// Failure records that one element failed in one step. It is a Beam schema type,
// and its columns and JSON keys have the names that Asgarde uses.
//
// Its text is always valid UTF-8: what is not appears as bytes:"caf\xe9", which
// [strconv.Unquote] reverses after the prefix. Text over a field's limit is cut
// and ends in "…[truncated from N bytes]". Encoded elements are never cut.
type Failure struct {
	// PipelineStep is the name that the step was given in [Apply]. At most 1 KiB.
	PipelineStep string `beam:"pipeline_step" bigquery:"pipeline_step" parquet:"name=pipeline_step, type=BYTE_ARRAY, convertedtype=UTF8"`
	// InputElement is the step's input as its [InputFn] shows it; by default, text
	// as it is and anything else as JSON. At most 64 KiB.
	InputElement string `beam:"input_element" bigquery:"input_element" parquet:"name=input_element, type=BYTE_ARRAY, convertedtype=UTF8"`
	// OriginElement is the element that entered the flow, as [OriginFn] shows it.
	// At most 64 KiB.
	OriginElement string `beam:"origin_element" bigquery:"origin_element" parquet:"name=origin_element, type=BYTE_ARRAY, convertedtype=UTF8"`
	// HasOrigin tells an empty origin from one that was not tracked.
	HasOrigin bool `beam:"has_origin" bigquery:"has_origin" parquet:"name=has_origin, type=BOOLEAN"`
	// ExceptionType is the Go type of the most specific error in the chain, or
	// "panic" for a panic with a value that is not an error. At most 1 KiB.
	ExceptionType string `beam:"exception_type" bigquery:"exception_type" parquet:"name=exception_type, type=BYTE_ARRAY, convertedtype=UTF8"`
	// ExceptionMessage is the error's text. For a panic it starts with "panic: ".
	// At most 8 KiB.
	ExceptionMessage string `beam:"exception_message" bigquery:"exception_message" parquet:"name=exception_message, type=BYTE_ARRAY, convertedtype=UTF8"`
	// StackTrace is the stack of a panic, or what an error prints for %+v if that
	// is more than its message. Most errors have none. At most 16 KiB.
	StackTrace string `beam:"stack_trace" bigquery:"stack_trace" parquet:"name=stack_trace, type=BYTE_ARRAY, convertedtype=UTF8"`
	// Timestamp is the wall-clock time of the failure, in UTC, to the microsecond.
	// The element's event time is the event time of the Failure itself.
	Timestamp time.Time `beam:"timestamp" bigquery:"timestamp"`
	// Attempts is how often a step with [Retry] was called for the element. It is
	// zero for any other step.
	Attempts int64 `beam:"attempts" bigquery:"attempts" parquet:"name=attempts, type=INT64"`

	// InputElementBytes is the encoded input; see [EncodeElements] and [DecodeInput].
	InputElementBytes []byte `beam:"input_element_bytes" bigquery:"input_element_bytes,nullable"`
	// InputElementCoder names the encoding of InputElementBytes, and is empty if
	// the input was not encoded. At most 1 KiB.
	InputElementCoder string `beam:"input_element_coder" bigquery:"input_element_coder" parquet:"name=input_element_coder, type=BYTE_ARRAY, convertedtype=UTF8"`
	// OriginElementBytes is the encoded origin; see [EncodeElements],
	// [DecodeOrigin] and [Origin.Encoded].
	OriginElementBytes []byte `beam:"origin_element_bytes" bigquery:"origin_element_bytes,nullable"`
	// OriginElementCoder names the encoding of OriginElementBytes, and is empty if
	// the origin was not encoded. At most 1 KiB.
	OriginElementCoder string `beam:"origin_element_coder" bigquery:"origin_element_coder" parquet:"name=origin_element_coder, type=BYTE_ARRAY, convertedtype=UTF8"`
}

// NewFailure returns the Failure that a step of this name would give for element
// and err, with no origin. It is for transforms that report failures of their own,
// and it never panics. It knows no options: to mask the element, pass masked text.
func NewFailure(step string, element any, err error) Failure {
	return newFailure(step, safely("input element", func() string { return formatElement(element) }), err)
}

func newFailure(step, input string, err error) Failure {
	typeName, message, stack := describe(err)
	return Failure{
		PipelineStep:     fit(step, nameLimit),
		InputElement:     fit(input, elementLimit),
		ExceptionType:    fit(typeName, nameLimit),
		ExceptionMessage: fit(message, messageLimit),
		StackTrace:       fit(stack, stackLimit),
		// BigQuery and most databases hold nothing finer.
		Timestamp: time.Now().UTC().Truncate(time.Microsecond),
	}
}
