//go:build linux

package main

import (
	"fmt"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"
)

// expectedLetter is the content of a line's dead letter. Place counts from the feed's first
// record, and gives the offset because no transaction marker comes before the last.
func expectedLetter(l orderLine, place int, at int64) []byte {
	input := l.text
	if l.step != "Parse" {
		input = l.json()
	}
	return fmt.Appendf(nil, `%s
__weir.errors.version=1
__weir.errors.step=%s
__weir.errors.time=present
__weir.errors.input=%s
__streams.errors.exception=present
__streams.errors.message=%s
__streams.errors.stacktrace=
__streams.errors.topic=%s
__streams.errors.partition=%d
__streams.errors.offset=%d
__weir.errors.timestamp=%d
__weir.errors.payload=record`, l.text, l.step, input, l.message, inputTopic, place%partitions, place/partitions, at)
}

// letterContent gives a letter's value and all its headers, without what differs between runs and languages.
func letterContent(topicPrefix string) func(*kgo.Record) []byte {
	return func(r *kgo.Record) []byte {
		text := append([]byte(nil), r.Value...)
		for _, h := range r.Headers {
			value := string(h.Value)
			switch h.Key {
			case "__weir.errors.time", "__streams.errors.exception":
				if value != "" {
					value = "present"
				}
			case "__streams.errors.topic":
				value = strings.TrimPrefix(value, topicPrefix)
			}
			text = fmt.Appendf(text, "\n%s=%s", h.Key, value)
		}
		return text
	}
}
