package failure

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"
)

// The limits of a Failure's text fields, in bytes. Together they stay well under
// the megabyte that Kafka allows a record by default.
const (
	nameLimit    = 1 << 10
	messageLimit = 8 << 10
	stackLimit   = 16 << 10
	elementLimit = 64 << 10
)

const bytesPrefix = "bytes:"

// fit returns text as valid UTF-8 of at most limit bytes, any mark included.
func fit(text string, limit int) string {
	size := len(text)
	if text = escape(text); len(text) <= limit {
		return text
	}
	mark := fmt.Sprintf("…[truncated from %d bytes]", size)
	end := limit - len(mark)
	for !utf8.RuneStart(text[end]) {
		end--
	}
	return text[:end] + mark
}

// escape makes text valid UTF-8 without loss. Text that only looks escaped is
// escaped too, so that the result has one reading.
func escape(text string) string {
	if utf8.ValidString(text) && !strings.HasPrefix(text, bytesPrefix+`"`) {
		return text
	}
	return bytesPrefix + strconv.Quote(text)
}
