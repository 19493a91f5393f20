package codec

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"
)

// UnmarshalJSON is json.Unmarshal that refuses what that would silently change: bytes that are not UTF-8, and null for a whole value.
func UnmarshalJSON[T any](text []byte) (value T, err error) {
	if text, err = checkJSON(text); err != nil {
		return value, err
	}
	if string(bytes.TrimSpace(text)) == "null" {
		return value, errors.New("it is JSON's null, which is no element")
	}
	return value, explainJSON(json.Unmarshal(text, &value))
}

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
	return document, nil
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

// AppendJSON appends what json.Marshal gives, but leaves <, > and & as they are, as other languages do.
func AppendJSON[T any](dst []byte, value T) ([]byte, error) {
	out := bytes.NewBuffer(dst)
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return nil, err
	}
	return out.Bytes()[:out.Len()-1], nil // It has ended the line.
}
