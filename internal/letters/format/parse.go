package format

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/weirstream/weir/internal/kafka/spec"
)

// ErrNotLetter is what [Parse] gives for a record with no diagnosis.
var ErrNotLetter = errors.New("the record has no dead-letter headers of Weir, Kafka Streams, Kafka Connect or Spring Kafka")

// Parse reads a dead letter. The letter shares bytes with r.
func Parse(r *spec.Record) (l Letter, err error) {
	hs := headers(r.Headers)
	switch format(hs) {
	case Weir:
		l, err = parseWeir(r)
	case Streams:
		l = Letter{Format: Streams, ErrorType: hs.text(exceptionHeader), Message: hs.text(messageHeader), StackTrace: hs.text(stackHeader)}
		err = l.readForeignSource(r, streamsPrefix)
		// Kafka Streams lets go of a record's bytes when it first sends an output for it, so a letter for a failed write
		// has none. Its timestamp and headers are those of the record as the topology had left it, and not the origin's.
		if l.Source != nil && r.Key == nil && r.Value == nil {
			l = l.withoutPayload()
			l.Source.Timestamp = spec.NoTimestamp
		}
	case Connect:
		l = Letter{
			Format:     Connect,
			Step:       hs.text(connectPrefix + "stage"),
			ErrorType:  hs.text(connectPrefix + "exception.class.name"),
			Message:    hs.text(connectPrefix + "exception.message"),
			StackTrace: hs.text(connectPrefix + "exception.stacktrace"),
		}
		err = l.readForeignSource(r, connectPrefix)
	case Spring:
		l, err = parseSpring(r)
	default:
		err = ErrNotLetter
	}
	if err != nil {
		return Letter{}, err
	}
	// A timestamp in the wrong unit gives a year that JSON cannot hold, so its time stays unknown.
	if l.Time.IsZero() && r.Timestamp != spec.NoTimestamp && !spec.Wraps(r.Timestamp) {
		l.Time = time.UnixMilli(r.Timestamp).UTC()
	}
	l.Replays, l.First = l.history()
	return l, nil
}

// format goes by the last header of a diagnosis, since each system appends its own.
func format(hs headers) Format {
	for _, h := range slices.Backward(hs) {
		switch {
		case strings.HasPrefix(h.Key, weirPrefix):
			return Weir
		case strings.HasPrefix(h.Key, streamsPrefix):
			return Streams
		case strings.HasPrefix(h.Key, connectPrefix):
			return Connect
		case isSpringDiagnosis(h.Key):
			return Spring
		}
	}
	return ""
}

func parseWeir(r *spec.Record) (l Letter, err error) {
	start := headers(r.Headers).index(versionHeader)
	if start < 0 {
		return l, fmt.Errorf("the dead letter has no header %s", versionHeader)
	}
	hs := headers(r.Headers[start:])
	if got := hs.text(versionHeader); got != version {
		return l, fmt.Errorf("the dead letter has format version %.40q, and this release of Weir reads version %s", got, version)
	}
	l = Letter{
		Format:        Weir,
		Step:          hs.text(stepHeader),
		ErrorType:     hs.text(exceptionHeader),
		Message:       hs.text(messageHeader),
		StackTrace:    hs.text(stackHeader),
		Input:         hs.text(inputHeader),
		EncodedInput:  Encoded{hs.text(inputCoderHeader), hs.value(inputBytesHeader)},
		EncodedOrigin: Encoded{hs.text(originCoderHeader), hs.value(originBytesHeader)},
	}
	if text := hs.text(timeHeader); text != "" {
		if l.Time, err = time.Parse(time.RFC3339Nano, text); err != nil {
			return l, fmt.Errorf("the header %s is %.40q, not an RFC 3339 time", timeHeader, text)
		}
	}
	if hs.index(attemptsHeader) >= 0 {
		if l.Attempts, err = hs.number(attemptsHeader, 64); err != nil {
			return l, err
		}
	}
	switch payload := hs.text(payloadHeader); payload {
	case payloadNone:
	case payloadText:
		l.Origin, l.HasOrigin = string(r.Value), true
	case payloadRecord, payloadOmitted:
		l.Omitted = payload == payloadOmitted
		if err = l.readSource(r, hs, streamsPrefix); err != nil {
			return l, err
		}
		l.Source.Headers = append(l.Source.Headers, r.Headers[:start]...)
		if hs.index(timestampHeader) >= 0 {
			l.Source.Timestamp, err = hs.number(timestampHeader, 64)
		}
	default:
		err = fmt.Errorf("the header %s is %.40q, which Weir does not write", payloadHeader, payload)
	}
	return l, err
}

func (l *Letter) readSource(r *spec.Record, diagnosis headers, prefix string) error {
	at, err := diagnosis.coordinates(prefix)
	l.Origin, l.HasOrigin = string(r.Value), true
	l.Source = &spec.Record{
		Topic: at.Topic, Partition: at.Partition, Offset: at.Offset,
		Timestamp: spec.NoTimestamp, Key: r.Key, Value: r.Value,
	}
	return err
}

func (l *Letter) readForeignSource(r *spec.Record, prefix string) error {
	hs := headers(r.Headers)
	if hs.text(prefix+"topic") == "" { // as after a punctuation, which no record caused
		l.Origin, l.HasOrigin = string(r.Value), r.Value != nil
		return nil
	}
	err := l.readSource(r, hs, prefix)
	l.Source.Timestamp, l.Source.Headers = r.Timestamp, hs.without(prefix)
	return err
}

// IsOmitted reports whether [Letter.Record] kept only the origin's coordinates in r.
func IsOmitted(r *spec.Record) bool {
	return headers(r.Headers).text(payloadHeader) == payloadOmitted
}
