package format

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/weirstream/weir/internal/compose/resume"
	"github.com/weirstream/weir/internal/kafka/spec"
)

const (
	weirPrefix    = "__weir.errors."
	streamsPrefix = "__streams.errors."
	connectPrefix = "__connect.errors."
	replayPrefix  = "__weir.replay."
	resumePrefix  = "__weir.resume."
)

// Weir's diagnosis opens with versionHeader and closes with payloadHeader. So a
// reader can find it even if the origin is itself a dead letter.
const (
	version = "1"

	versionHeader     = weirPrefix + "version"
	stepHeader        = weirPrefix + "step"
	timeHeader        = weirPrefix + "time"
	attemptsHeader    = weirPrefix + "attempts"
	inputHeader       = weirPrefix + "input"
	timestampHeader   = weirPrefix + "timestamp"
	inputCoderHeader  = weirPrefix + "input.coder"
	inputBytesHeader  = weirPrefix + "input.bytes"
	originCoderHeader = weirPrefix + "origin.coder"
	originBytesHeader = weirPrefix + "origin.bytes"
	payloadHeader     = weirPrefix + "payload"

	exceptionHeader = streamsPrefix + "exception"
	messageHeader   = streamsPrefix + "message"
	stackHeader     = streamsPrefix + "stacktrace"

	replaysHeader     = resume.ReplaysHeader
	resumedFromHeader = resumePrefix + "letter"
)

// The values of payloadHeader, which say what the letter's key and value are.
const (
	payloadRecord  = "record"
	payloadOmitted = "omitted"
	payloadText    = "text"
	payloadNone    = "none"
)

type headers []spec.Header

// index finds the last header of a name, or gives -1.
func (hs headers) index(name string) int {
	for i, h := range slices.Backward(hs) {
		if h.Key == name {
			return i
		}
	}
	return -1
}

func (hs headers) value(name string) []byte {
	if i := hs.index(name); i >= 0 {
		return hs[i].Value
	}
	return nil
}

func (hs headers) text(name string) string { return string(hs.value(name)) }

func (hs headers) number(name string, bits int) (int64, error) {
	n, err := strconv.ParseInt(hs.text(name), 10, bits)
	if err != nil {
		return 0, fmt.Errorf("the header %s is %.40q, not a decimal number", name, hs.text(name))
	}
	return n, nil
}

// coordinates reads the three headers that every format names alike, after its prefix.
func (hs headers) coordinates(prefix string) (Coordinates, error) {
	partition, err := hs.number(prefix+"partition", 32)
	if err != nil {
		return Coordinates{}, err
	}
	offset, err := hs.number(prefix+"offset", 64)
	return Coordinates{hs.text(prefix + "topic"), int32(partition), offset}, err
}

// without returns a copy that has no header with the prefix.
func (hs headers) without(prefix string) (kept headers) {
	for _, h := range hs {
		if !strings.HasPrefix(h.Key, prefix) {
			kept = append(kept, h)
		}
	}
	return kept
}

func (hs *headers) add(name string, value []byte) {
	*hs = append(*hs, spec.Header{Key: name, Value: value})
}

// addText adds nothing for empty text.
func (hs *headers) addText(name, text string) {
	if text != "" {
		hs.add(name, []byte(text))
	}
}

func (hs *headers) addNumber(name string, n int64) { hs.addText(name, strconv.FormatInt(n, 10)) }

func (hs *headers) addCoordinates(prefix string, c Coordinates) {
	hs.addText(prefix+"topic", c.Topic)
	hs.addNumber(prefix+"partition", int64(c.Partition))
	hs.addNumber(prefix+"offset", c.Offset)
}
