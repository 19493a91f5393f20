package codec

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"
)

// UnmarshalJSON is json.Unmarshal that refuses what that would silently change: bytes that are not UTF-8, a name that comes twice, and null for a whole value.
func UnmarshalJSON[T any](text []byte) (value T, err error) {
	if text, err = checkJSON(text); err != nil {
		return value, err
	}
	if isNull(text) {
		return value, errNull
	}
	if err := json.Unmarshal(text, &value); err != nil {
		return value, explainJSON(err)
	}
	return value, checkNames(text)
}

var errNull = errors.New("it is JSON's null, which is no element")

func isNull(text []byte) bool { return string(bytes.TrimSpace(text)) == "null" }

// ParseJSON returns a document as maps and slices, with each number as a json.Number, which keeps its digits.
func ParseJSON(text []byte) (document any, err error) {
	if text, err = checkJSON(text); err != nil {
		return nil, err
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	if err := decoder.Decode(&document); err != nil {
		return nil, explainJSON(err)
	}
	if end := decoder.InputOffset(); len(bytes.TrimSpace(text[end:])) > 0 {
		return nil, fmt.Errorf("it is not JSON: more follows the value that ends at byte %d", end)
	}
	return document, checkNames(text)
}

func checkJSON(text []byte) ([]byte, error) {
	switch text = WithoutBOM(text); {
	case len(bytes.TrimSpace(text)) == 0:
		return nil, errors.New("it is empty, which is not JSON")
	case !utf8.Valid(text):
		return nil, errNotText
	case len(text) > MostNesting && isTooDeep(text):
		return nil, fmt.Errorf("it is nested more than %d levels deep", MostNesting)
	}
	return text, nil
}

func isTooDeep(text []byte) bool {
	depth, quoted := 0, false
	for i := 0; i < len(text) && depth <= MostNesting; i++ {
		switch c := text[i]; {
		case c == '"':
			quoted = !quoted
		case quoted && c == '\\':
			i++
		case quoted:
		case c == '[' || c == '{':
			depth++
		case c == ']' || c == '}':
			depth--
		}
	}
	return depth > MostNesting
}

func explainJSON(err error) error {
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("it is not JSON: at byte %d: %w", syntax.Offset, err)
	}
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("it is not JSON: it ends within a value")
	}
	return err
}
