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
	mark := markOf(size)
	return startOf(text, limit-len(mark)) + mark
}

// fitMessage is fit that leaves out the middle, since a wrapped error has its reason at the end.
func fitMessage(text string) string {
	size := len(text)
	if text = escape(text); len(text) <= messageLimit {
		return text
	}
	ending := gapMark + strings.ToValidUTF8(text[len(text)-messageLimit/2:], "") + markOf(size)
	return startOf(text, messageLimit-len(ending)) + ending
}

const (
	markStart = "…[truncated from "
	gapMark   = " […] "
)

func markOf(size int) string { return fmt.Sprintf("%s%d bytes]", markStart, size) }

// withoutMark lets a message that fitMessage has cut end as the error's did.
func withoutMark(message string) string {
	if at := strings.LastIndex(message, markStart); at >= 0 && len(message) > messageLimit-utf8.UTFMax && strings.Contains(message, gapMark) {
		return message[:at]
	}
	return message
}

func startOf(text string, size int) string {
	for !utf8.RuneStart(text[size]) {
		size--
	}
	return text[:size]
}

// escape makes text valid UTF-8 without loss. Text that only looks escaped is
// escaped too, so that the result has one reading.
func escape(text string) string {
	if utf8.ValidString(text) && !strings.HasPrefix(text, bytesPrefix+`"`) {
		return text
	}
	return bytesPrefix + strconv.Quote(text)
}
