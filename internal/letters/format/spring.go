package format

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"github.com/weirstream/weir/internal/kafka/spec"
)

// Spring Kafka has two families of headers, which are named alike after their prefix.
const (
	springPrefix      = "kafka_dlt-" // an error handler's
	springRetryPrefix = "kafka_"     // those of retry topics

	// Both families name the group with the first prefix.
	springGroupHeader = springPrefix + "original-consumer-group"
)

// springName splits the name of a header of Spring's diagnosis. For any other header both parts are empty.
func springName(key string) (prefix, name string) {
	for _, prefix := range []string{springPrefix, springRetryPrefix} {
		name, ok := strings.CutPrefix(key, prefix)
		if ok && hasAnyPrefix(name, "original-", "exception-", "key-exception-") {
			return prefix, name
		}
	}
	return "", ""
}

func isSpringDiagnosis(key string) bool {
	prefix, _ := springName(key)
	return prefix != ""
}

// isSpringState finds the headers by which Spring would take a replayed record to have
// used up its attempts, or to have failed in its deserializer.
func isSpringState(key string) bool {
	return hasAnyPrefix(key, "retry_topic-", "springDeserializerException")
}

func hasAnyPrefix(text string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}

// parseSpring reads the last failure and the first origin of a letter that may have several of each.
// A later origin is as a rule a dead letter itself, so its topic is no place for a record without a diagnosis.
func parseSpring(r *spec.Record) (Letter, error) {
	hs := headers(r.Headers)
	l := Letter{Format: Spring, Step: hs.text(springGroupHeader), Origin: string(r.Value), HasOrigin: r.Value != nil}
	l.readSpringFailure(hs)
	origin, prefix := firstSpringOrigin(hs)
	if origin.text(prefix+"topic") == "" { // An application can have Spring leave out any header.
		return l, nil
	}
	partition, err := origin.bigEndian(prefix+"partition", 4)
	if err != nil {
		return l, err
	}
	offset, err := origin.bigEndian(prefix+"offset", 8)
	if err != nil {
		return l, err
	}
	l.HasOrigin = true
	l.Source = &spec.Record{
		Topic: origin.text(prefix + "topic"), Partition: int32(partition), Offset: offset,
		Timestamp: spec.NoTimestamp, Key: r.Key, Value: r.Value,
	}
	for _, h := range hs {
		if !isSpringDiagnosis(h.Key) && !isSpringState(h.Key) {
			l.Source.Headers = append(l.Source.Headers, h)
		}
	}
	if origin.index(prefix+"timestamp") >= 0 {
		l.Source.Timestamp, err = origin.bigEndian(prefix+"timestamp", 8)
	}
	if l.Source.Timestamp == -1 { // Kafka's way to say that a record has none.
		l.Source.Timestamp = spec.NoTimestamp
	}
	return l, err
}

// firstSpringOrigin returns the headers from the first that names a topic up to the next
// that does, so that two origins are never mixed, and the prefix of that origin's names.
func firstSpringOrigin(hs headers) (origin headers, prefix string) {
	namesTopic := func(h spec.Header) bool {
		_, name := springName(h.Key)
		return name == "original-topic"
	}
	start := slices.IndexFunc(hs, namesTopic)
	if start < 0 {
		return nil, ""
	}
	origin = hs[start:]
	if next := slices.IndexFunc(origin[1:], namesTopic); next >= 0 {
		origin = origin[:1+next]
	}
	return origin, strings.TrimSuffix(origin[0].Key, "topic")
}

// bigEndian reads a Java int or long, of 4 or 8 bytes.
func (hs headers) bigEndian(name string, size int) (int64, error) {
	value := hs.value(name)
	switch {
	case hs.index(name) < 0:
		return 0, fmt.Errorf("the dead letter has no header %s", name)
	case len(value) != size:
		return 0, fmt.Errorf("the header %s is %.40q, not a binary number of %d bytes", name, value, size)
	case size == 4:
		return int64(int32(binary.BigEndian.Uint32(value))), nil
	}
	return int64(binary.BigEndian.Uint64(value)), nil
}
