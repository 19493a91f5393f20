package weir

import (
	"bytes"
	"encoding/json"
	"fmt"
	"unicode/utf8"
)

// panicError is a recovered panic of a step's function.
type panicError struct {
	value any
	stack string
}

func (p *panicError) Error() string { return fmt.Sprintf("panic: %v", p.value) }

// describe returns the type, message and stack trace that a Failure shows for err.
func describe(err error) (typeName, message, stack string) {
	typeName = fmt.Sprintf("%T", err)
	message = safely("error message", func() string { return err.Error() })

	// No unwrapping: only the guard makes a panicError, and it never wraps one.
	switch err := err.(type) { //nolint:errorlint
	case *panicError:
		typeName, stack = "panic", err.stack
		if cause, ok := err.value.(error); ok {
			typeName = fmt.Sprintf("%T", cause)
		}
	case fmt.Formatter:
		// By convention, an error that records a stack prints it for %+v.
		if detail := safely("stack trace", func() string { return fmt.Sprintf("%+v", err) }); detail != message {
			stack = detail
		}
	}
	return typeName, message, stack
}

// formatElement gives text as it is and anything else as JSON, if it has one.
func formatElement(element any) string {
	switch element := element.(type) {
	case string:
		return element
	case []byte:
		if utf8.Valid(element) {
			return string(element)
		}
	}
	if text, err := marshal(element); err == nil {
		return string(text)
	}
	return fmt.Sprintf("%+v", element)
}

// marshal is json.Marshal, except that it leaves <, > and & readable.
func marshal(value any) ([]byte, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return bytes.TrimSuffix(text.Bytes(), []byte("\n")), err
}

// safely runs user code that makes a part of a Failure. If that panics, the text
// names only the panic's type, since its value may hold what a formatter masks.
func safely(part string, format func() string) (text string) {
	returned := false
	defer func() {
		if !returned {
			text = fmt.Sprintf("<%s unavailable: formatting it panicked with %T>", part, recover())
		}
	}()
	text = format()
	returned = true
	return text
}
