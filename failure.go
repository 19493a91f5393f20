package weir

import (
	"encoding/json"
	"fmt"
	"reflect"
	"time"

	"github.com/weirstream/weir/internal/compose/failure"
)

// Failure records that one element failed in one step. It is a Beam schema type,
// and its columns and JSON keys have the names that Asgarde uses.
//
// Its text is always valid UTF-8: what is not appears as bytes:"caf\xe9", which
// [strconv.Unquote] reverses after the prefix. Text over a field's limit is cut
// and ends in "…[truncated from N bytes]". A message loses its middle, where it then has
// " […] ", since the reason is mostly at its end. Encoded elements are never cut.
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
	return Failure(failure.New(step, element, err))
}

// DecodeInput returns the input that [EncodeElements] put into f. T must be the
// step's input type, with the fields and the coder that it had then.
func DecodeInput[T any](f Failure) (T, error) {
	return decodeAs[T](f.PipelineStep, "input", f.InputElementCoder, f.InputElementBytes)
}

// DecodeOrigin is [DecodeInput] for the origin. It does not read the bytes of an
// [Origin.Encoded], whose format is its author's.
func DecodeOrigin[T any](f Failure) (T, error) {
	return decodeAs[T](f.PipelineStep, "origin", f.OriginElementCoder, f.OriginElementBytes)
}

func decodeAs[T any](step, part, coder string, data []byte) (T, error) {
	decoded, err := failure.Decode(reflect.TypeFor[T](), coder, data)
	element, ok := decoded.(T)
	if err == nil && !ok {
		err = fmt.Errorf("its coder gave a %T", decoded)
	}
	if err != nil {
		return element, fmt.Errorf("weir: decoding the %s of a failure of step %q as %v: %w", part, step, reflect.TypeFor[T](), err)
	}
	return element, nil
}

type failureJSON struct {
	PipelineStep     string    `json:"pipeline_step"`
	InputElement     string    `json:"input_element"`
	OriginElement    *string   `json:"origin_element"`
	ExceptionType    string    `json:"exception_type"`
	ExceptionMessage string    `json:"exception_message"`
	StackTrace       string    `json:"stack_trace"`
	Timestamp        time.Time `json:"timestamp"`
	Attempts         int64     `json:"attempts,omitempty"`
}

type encodedFailureJSON struct {
	failureJSON
	InputElementBytes  []byte  `json:"input_element_bytes"`
	InputElementCoder  *string `json:"input_element_coder"`
	OriginElementBytes []byte  `json:"origin_element_bytes"`
	OriginElementCoder *string `json:"origin_element_coder"`
}

// MarshalJSON writes Asgarde's seven keys, with a null origin_element if the
// origin was not tracked. It adds attempts for a step with [Retry], and the four
// keys of the encoded elements, their bytes in base64, if there is one.
func (f Failure) MarshalJSON() ([]byte, error) {
	j := encodedFailureJSON{failureJSON: failureJSON{
		PipelineStep:     f.PipelineStep,
		InputElement:     f.InputElement,
		ExceptionType:    f.ExceptionType,
		ExceptionMessage: f.ExceptionMessage,
		StackTrace:       f.StackTrace,
		Timestamp:        f.Timestamp,
		Attempts:         f.Attempts,
	}}
	if f.HasOrigin {
		j.OriginElement = &f.OriginElement
	}
	// Beam's coder does not keep nil apart from empty, so nil decides nothing.
	if f.InputElementCoder != "" || len(f.InputElementBytes) > 0 {
		j.InputElementBytes, j.InputElementCoder = f.InputElementBytes, &f.InputElementCoder
	}
	if f.OriginElementCoder != "" || len(f.OriginElementBytes) > 0 {
		j.OriginElementBytes, j.OriginElementCoder = f.OriginElementBytes, &f.OriginElementCoder
	}
	if j.InputElementCoder == nil && j.OriginElementCoder == nil {
		return failure.Marshal(j.failureJSON)
	}
	return failure.Marshal(j)
}

// UnmarshalJSON reads what [Failure.MarshalJSON] or Asgarde wrote.
func (f *Failure) UnmarshalJSON(data []byte) error {
	var j encodedFailureJSON
	if err := json.Unmarshal(data, &j); err != nil {
		return err
	}
	*f = Failure{
		PipelineStep:       j.PipelineStep,
		InputElement:       j.InputElement,
		OriginElement:      orEmpty(j.OriginElement),
		HasOrigin:          j.OriginElement != nil,
		ExceptionType:      j.ExceptionType,
		ExceptionMessage:   j.ExceptionMessage,
		StackTrace:         j.StackTrace,
		Timestamp:          j.Timestamp,
		Attempts:           j.Attempts,
		InputElementBytes:  j.InputElementBytes,
		InputElementCoder:  orEmpty(j.InputElementCoder),
		OriginElementBytes: j.OriginElementBytes,
		OriginElementCoder: orEmpty(j.OriginElementCoder),
	}
	return nil
}

func orEmpty(text *string) string {
	if text == nil {
		return ""
	}
	return *text
}
