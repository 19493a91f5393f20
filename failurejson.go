package weir

import (
	"encoding/json"
	"time"
)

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
		return marshal(j.failureJSON)
	}
	return marshal(j)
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
