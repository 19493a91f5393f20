//go:build linux

package main

import (
	"bytes"
	"fmt"
	"strconv"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"
)

// fields reads a value of unquoted fields between commas, without copying. It keeps the first error.
type fields struct {
	rest []byte
	err  error
}

func (f *fields) next() (field []byte) {
	field, f.rest, _ = bytes.Cut(f.rest, []byte{','})
	return field
}

func (f *fields) number() int64 {
	field := f.next()
	n, ok := digits(field)
	if !ok && f.err == nil {
		f.err = fmt.Errorf("the field %q is not a number", field)
	}
	return n
}

// digits reads from 1 to 18 decimal digits, which cannot overflow.
func digits[Text string | []byte](text Text) (n int64, ok bool) {
	for i := range len(text) {
		digit := text[i] - '0'
		if digit > 9 {
			return 0, false
		}
		n = n*10 + int64(digit)
	}
	return n, len(text) > 0 && len(text) <= 18
}

// joined writes numbers with commas between them.
func joined(numbers ...int64) []byte {
	text := make([]byte, 0, 14*len(numbers))
	for _, n := range numbers {
		text = append(strconv.AppendInt(text, n, 10), ',')
	}
	return text[:len(text)-1]
}

func startOf(w beam.Window) int64 { return w.(window.IntervalWindow).Start.Milliseconds() }
