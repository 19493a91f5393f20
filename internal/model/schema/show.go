package schema

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

// Shower writes values as JSON for a person to read.
type Shower struct {
	// Items is the most that it shows of a list or a map, and Bytes of a string. It says how many more there are.
	Items, Bytes int
	// Named, if not nil, shows the bytes of a coder or a logical type that it knows by its description.
	Named func(description string, value []byte) (shown []byte, known bool)
}

// Next shows the first value in src, and returns what follows that.
func (s Shower) Next(t *Type, src []byte) (shown json.RawMessage, rest []byte, err error) {
	c := cursor{b: src}
	if shown = s.value(nil, t, &c); c.err != nil {
		return nil, src, c.err
	}
	return shown, c.b, nil
}

// Whole shows src, which is one value. If it is not, it shows the bytes and why.
func (s Shower) Whole(t *Type, src []byte) json.RawMessage {
	shown, rest, err := s.Next(t, src)
	if err == nil && len(rest) > 0 {
		err = ErrMismatch
	}
	if err != nil {
		return s.Undecoded(src, err)
	}
	return shown
}

// Undecoded shows bytes that could not be read as their type.
func (s Shower) Undecoded(src []byte, cause error) json.RawMessage {
	dst := s.AppendBytes([]byte(`{"undecoded": `), src)
	return append(appendString(append(dst, `, "cause": `...), cause.Error()), '}')
}

// AppendBytes shows UTF-8 as a string, and anything else as {"hex": …}.
func (s Shower) AppendBytes(dst, b []byte) []byte {
	size, more := min(len(b), s.Bytes), ""
	isText := utf8.Valid(b)
	for isText && size < len(b) && !utf8.RuneStart(b[size]) {
		size--
	}
	if size < len(b) {
		more = fmt.Sprintf("… %d more bytes", len(b)-size)
	}
	if isText {
		return appendString(dst, string(b[:size])+more)
	}
	return append(appendString(append(dst, `{"hex": `...), hex.EncodeToString(b[:size])+more), '}')
}

func appendString(dst []byte, text string) []byte {
	out := bytes.NewBuffer(dst)
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // A string always encodes.
	return bytes.TrimSuffix(out.Bytes(), []byte("\n"))
}

func (s Shower) value(dst []byte, t *Type, c *cursor) []byte {
	switch {
	case t.Prefixed:
		return s.part(dst, t.Bare(), c, c.prefixed())
	case t.IsLogical() && len(t.Fields) == 1 && (t.Fields[0].Kind == Bytes || t.Fields[0].Kind == String):
		var stored []byte
		c.fields(t, func(int) { stored = c.prefixed() })
		return s.named(dst, t, stored)
	}
	switch t.Kind {
	case Absent:
		return append(dst, "null"...)
	case Bytes, String:
		return s.AppendBytes(dst, c.prefixed())
	case Bool:
		return strconv.AppendBool(dst, c.fixed(1) != 0)
	case Number:
		return t.number.show(dst, t.number.read(c))
	case Pair, Tuple:
		dst = s.value(append(dst, `{"Key": `...), t.Parts[0], c)
		dst = s.value(append(dst, `, "Value": `...), t.Parts[1], c)
		if t.Kind == Tuple && len(c.b) > 0 {
			dst = s.window(dst, c)
		}
		return append(dst, '}')
	case List, Map:
		return s.items(dst, t, c)
	case Nullable:
		if c.fixed(1) == 0 {
			return append(dst, "null"...)
		}
		return s.value(dst, t.Parts[0], c)
	case Row:
		return s.row(dst, t, c)
	case Union:
		input := c.input(t)
		dst = s.part(fmt.Appendf(dst, `{"input": %d, "value": `, input), t.Parts[input], c, c.prefixed())
		return append(dst, '}')
	case Envelope:
		return s.envelope(dst, t, c)
	case Shares:
		return s.shares(dst, t, c)
	case Opaque:
		return s.named(dst, t, c.skip(t))
	default:
		c.skip(t) // That says why it cannot be read.
		return dst
	}
}

// part shows a value that is all of b.
func (s Shower) part(dst []byte, t *Type, c *cursor, b []byte) []byte {
	part := cursor{b: b}
	dst = s.value(dst, t, &part)
	c.close(&part)
	return dst
}

// input reads which of a Union's inputs a value is from.
func (c *cursor) input(t *Type) int {
	index, size := binary.Varint(c.prefixed())
	if size <= 0 || index < 0 || index >= int64(len(t.Parts)) {
		c.fail(ErrMismatch)
		return 0
	}
	return int(index)
}

// window shows the rest of a weir.Windowed, of which its description says nothing.
func (s Shower) window(dst []byte, c *cursor) []byte {
	return s.AppendBytes(append(dst, `, "window": `...), c.take(uint64(len(c.b))))
}

func (n number) show(dst []byte, u uint64) []byte {
	switch f := math.Float64frombits(u); {
	case n.class == signed:
		return strconv.AppendInt(dst, int64(u), 10)
	case n.class == unsigned:
		return strconv.AppendUint(dst, u&(math.MaxUint64>>(64-n.bits)), 10)
	case math.IsNaN(f) || math.IsInf(f, 0):
		return appendString(dst, fmt.Sprint(f))
	case f != 0 && (math.Abs(f) < 1e-6 || math.Abs(f) >= 1e21):
		return strconv.AppendFloat(dst, f, 'e', -1, n.bits)
	default:
		return strconv.AppendFloat(dst, f, 'f', -1, n.bits)
	}
}

const timeType = "time.Time"

func (s Shower) named(dst []byte, t *Type, b []byte) []byte {
	if s.Named != nil {
		if shown, known := s.Named(t.Text, b); known {
			return append(dst, shown...)
		}
	}
	var at time.Time
	text, _, _ := bytes.Cut(b, []byte("\n")) // The composer may have written the value once more, exactly.
	switch {
	case t.isJSON() && len(text) <= s.Bytes && utf8.Valid(text) && json.Valid(text):
		return append(dst, text...)
	case t.isTime() && at.UnmarshalBinary(b) == nil:
		return appendString(dst, at.Format(time.RFC3339Nano))
	}
	return s.AppendBytes(dst, b)
}

func (t *Type) isJSON() bool { return strings.HasPrefix(t.Text, "json<") }
func (t *Type) isTime() bool { return strings.HasPrefix(t.Text, timeType+"(") }

// items shows a map as an object, with each key that is no string as the text of its JSON.
func (s Shower) items(dst []byte, t *Type, c *cursor) []byte {
	open, end, left := "[", "]", `"… %d more"`
	if t.Kind == Map {
		open, end, left = "{", "}", `"…": "%d more"`
	}
	dst, count := append(dst, open...), 0
	c.items(func([]byte) {}, func() {
		if count++; count > s.Items {
			for _, part := range t.Parts {
				c.skip(part)
			}
			return
		}
		if count > 1 {
			dst = append(dst, ", "...)
		}
		if t.Kind == Map {
			key := s.value(nil, t.Parts[0], c)
			if !bytes.HasPrefix(key, []byte(`"`)) {
				key = appendString(nil, string(key))
			}
			dst = append(append(dst, key...), ": "...)
		}
		dst = s.value(dst, t.Parts[len(t.Parts)-1], c)
	})
	if count > s.Items {
		dst = fmt.Appendf(dst, ", "+left, count-s.Items)
	}
	return append(dst, end...)
}

func (s Shower) row(dst []byte, t *Type, c *cursor) []byte {
	shown := make([][]byte, len(t.Fields))
	c.fields(t, func(i int) { shown[i] = s.value(nil, t.Fields[i].Type, c) })
	return appendFields(dst, t, func(i int) []byte { return shown[i] })
}

// appendFields writes a row. A field for which shown gives nothing is nil or has its zero value.
func appendFields(dst []byte, t *Type, shown func(i int) []byte) []byte {
	dst, separator := append(dst, '{'), ""
	for i, field := range t.Fields {
		if field.Name == Blank {
			continue
		}
		dst, separator = append(appendString(append(dst, separator...), field.Name), ": "...), ", "
		switch value := shown(i); {
		case value != nil:
			dst = append(dst, value...)
		case field.Pointer:
			dst = append(dst, "null"...)
		default:
			dst = appendZero(dst, field.Type)
		}
	}
	return append(dst, '}')
}

func appendZero(dst []byte, t *Type) []byte {
	switch {
	case t.isTime():
		return appendString(dst, time.Time{}.Format(time.RFC3339))
	case t.Kind == Row && !t.IsLogical():
		return appendFields(dst, t, func(int) []byte { return nil })
	case t.Kind == String:
		return append(dst, `""`...)
	case t.Kind == Number:
		return append(dst, '0')
	case t.Kind == Bool:
		return append(dst, "false"...)
	case t.Kind == List && t.Length > 0:
		dst = appendZero(append(dst, '['), t.Parts[0])
		for range t.Length - 1 {
			dst = appendZero(append(dst, ", "...), t.Parts[0])
		}
		return append(dst, ']')
	}
	return append(dst, "null"...)
}

// envelope shows an element or a row, with its origin if it has one.
func (s Shower) envelope(dst []byte, t *Type, c *cursor) []byte {
	side := c.fixed(1)
	c.prefixed() // the long key
	origin, value := c.prefixed(), c.take(uint64(len(c.b)))
	switch side {
	case LeftSide, RightSide:
		if dst = append(dst, `{"element": `...); len(value) == 0 {
			dst = append(dst, "null"...)
		} else {
			dst = s.part(dst, t.Parts[2*side+1], c, value)
		}
		return append(s.origin(dst, t.Parts[2*side], c, origin), '}')
	case RowSide:
		return append(s.part(append(dst, `{"row": `...), t.Parts[4], c, value), '}')
	case TombstoneSide:
		return append(dst, `{"row": null}`...)
	case GroupSide:
		return fmt.Appendf(dst, `{"resumed_bytes": %d}`, len(value))
	}
	c.fail(ErrMismatch)
	return dst
}

func (s Shower) origin(dst []byte, t *Type, c *cursor, origin []byte) []byte {
	if len(origin) == 0 {
		return dst
	}
	return s.part(append(dst, `, "origin": `...), t, c, origin)
}

// shares shows an aggregate's accumulator. Only after a merge has panicked are there several.
func (s Shower) shares(dst []byte, t *Type, c *cursor) []byte {
	var shown [][]byte
	for c.take(min(1, uint64(len(c.b)))); len(c.b) > 0; {
		share := fmt.Appendf(nil, `{"elements": %d`, c.uvarint())
		origin, failure := c.prefixed(), c.prefixed()
		if c.fixed(1) != 0 {
			share = s.part(append(share, `, "accumulator": `...), t.Parts[1], c, c.prefixed())
		}
		if len(failure) > 0 {
			share = s.AppendBytes(append(share, `, "error": `...), failure)
		}
		shown = append(shown, append(s.origin(share, t.Parts[0], c, origin), '}'))
	}
	if len(shown) == 1 {
		return append(dst, shown[0]...)
	}
	if len(shown) > s.Items {
		shown = append(shown[:s.Items], fmt.Appendf(nil, `"… %d more"`, len(shown)-s.Items))
	}
	return append(append(append(dst, '['), bytes.Join(shown, []byte(", "))...), ']')
}
