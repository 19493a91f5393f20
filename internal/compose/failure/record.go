// Package failure turns an element and its error or panic into the record of a
// failure. The user's formatters, coders and errors take part in that, and a panic
// in one of them costs only its part of the record.
package failure

import "time"

// Record has the fields of weir.Failure, which documents them, and converts to it.
type Record struct {
	PipelineStep       string
	InputElement       string
	OriginElement      string
	HasOrigin          bool
	ExceptionType      string
	ExceptionMessage   string
	StackTrace         string
	Timestamp          time.Time
	Attempts           int64
	InputElementBytes  []byte
	InputElementCoder  string
	OriginElementBytes []byte
	OriginElementCoder string
}

// New returns the record of a step's error for an element that has no formatter
// and no origin.
func New(step string, element any, err error) Record {
	return newRecord(step, safely("input element", func() string { return formatElement(element) }), err)
}

func newRecord(step, input string, err error) Record {
	typeName, message, stack := describe(err)
	return Record{
		PipelineStep:     fit(step, nameLimit),
		InputElement:     fit(input, elementLimit),
		ExceptionType:    fit(typeName, nameLimit),
		ExceptionMessage: fitMessage(message),
		StackTrace:       fit(stack, stackLimit),
		// BigQuery and most databases hold nothing finer.
		Timestamp: time.Now().UTC().Truncate(time.Microsecond),
	}
}
