package weir

import (
	"encoding/json"
	"time"
)

// Failure records that one element failed in one step. It is a Beam schema type.
// Its JSON has the keys that Asgarde uses, with a null origin_element if the
// origin was not tracked.
type Failure struct {
	// PipelineStep is the name that the step was given in [Apply].
	PipelineStep string `beam:"pipeline_step"`
	// InputElement is the step's input: text as it is, anything else as JSON.
	InputElement string `beam:"input_element"`
	// OriginElement is the element that entered the flow, as [OriginFn] shows it.
	OriginElement string `beam:"origin_element"`
	// HasOrigin tells an empty origin from one that was not tracked.
	HasOrigin bool `beam:"has_origin"`
	// ExceptionType is the Go type of the error, or "panic" for a panic with a
	// value that is not an error.
	ExceptionType string `beam:"exception_type"`
	// ExceptionMessage is the error's text. For a panic it starts with "panic: ".
	ExceptionMessage string `beam:"exception_message"`
	// StackTrace is the stack of a panic, or what an error prints for %+v if that
	// is more than its message. Most errors have none.
	StackTrace string `beam:"stack_trace"`
	// Timestamp is the wall-clock time of the failure, in UTC. The element's event
	// time is the event time of the Failure itself.
	Timestamp time.Time `beam:"timestamp"`
}

type failureJSON struct {
	PipelineStep     string    `json:"pipeline_step"`
	InputElement     string    `json:"input_element"`
	OriginElement    *string   `json:"origin_element"`
	ExceptionType    string    `json:"exception_type"`
	ExceptionMessage string    `json:"exception_message"`
	StackTrace       string    `json:"stack_trace"`
	Timestamp        time.Time `json:"timestamp"`
}

// MarshalJSON implements [json.Marshaler].
func (f Failure) MarshalJSON() ([]byte, error) {
	j := failureJSON{
		PipelineStep:     f.PipelineStep,
		InputElement:     f.InputElement,
		ExceptionType:    f.ExceptionType,
		ExceptionMessage: f.ExceptionMessage,
		StackTrace:       f.StackTrace,
		Timestamp:        f.Timestamp,
	}
	if f.HasOrigin {
		j.OriginElement = &f.OriginElement
	}
	return marshal(j)
}

// UnmarshalJSON implements [json.Unmarshaler].
func (f *Failure) UnmarshalJSON(data []byte) error {
	var j failureJSON
	if err := json.Unmarshal(data, &j); err != nil {
		return err
	}
	*f = Failure{
		PipelineStep:     j.PipelineStep,
		InputElement:     j.InputElement,
		ExceptionType:    j.ExceptionType,
		ExceptionMessage: j.ExceptionMessage,
		StackTrace:       j.StackTrace,
		Timestamp:        j.Timestamp,
	}
	if j.OriginElement != nil {
		f.OriginElement, f.HasOrigin = *j.OriginElement, true
	}
	return nil
}
