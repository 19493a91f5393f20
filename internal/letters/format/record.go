package format

import (
	"fmt"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/weirstream/weir/internal/kafka/spec"
)

// Record writes l in Weir's format, with no topic and no timestamp, in at most
// limit bytes as [spec.Record.Size] counts them. It reads neither Format,
// Replays nor First: the last two are in the headers of the Source.
//
// What does not fit goes in this order: the encoded elements, the input, the
// stack trace, the message; then instead of those the origin's key, value and
// headers; at worst all but its coordinates. It fails only if those do not fit.
// The ticket of a resumable step stays if cutting the input's text and the stack trace is enough.
func (l Letter) Record(limit int) (*spec.Record, error) {
	if r, ok := l.cutTo(limit); ok {
		return r, nil
	}
	if l.Source != nil {
		l = l.withoutPayload()
		if r, ok := l.cutTo(limit); ok {
			return r, nil
		}
		l.Source.Timestamp, l.Source.Headers = spec.NoTimestamp, nil
	}
	r := Letter{Source: l.Source, Omitted: l.Omitted, HasOrigin: l.HasOrigin}.write()
	if r.Size() > limit {
		return nil, fmt.Errorf("the smallest dead letter takes %d bytes, and the limit is %d", r.Size(), limit)
	}
	return r, nil
}

// cutTo never cuts the step or the error's type, by which letters are chosen for replay.
func (l Letter) cutTo(limit int) (*spec.Record, bool) {
	if r := l.write(); r.Size() <= limit {
		return r, true
	}
	if short := l; l.hasTicket() {
		if r, ok := short.cutTexts(limit, &short.Input, &short.StackTrace); ok {
			return r, true
		}
	}
	for _, element := range []*Encoded{&l.EncodedInput, &l.EncodedOrigin} {
		if l.write().Size() > limit {
			*element = Encoded{}
		}
	}
	return l.cutTexts(limit, &l.Input, &l.StackTrace, &l.Origin, &l.Message)
}

// cutTexts shortens some of the letter's own fields, in turn and as far as needed.
func (l *Letter) cutTexts(limit int, texts ...*string) (*spec.Record, bool) {
	r := l.write()
	for _, text := range texts {
		if excess := r.Size() - limit; excess > 0 {
			*text = cut(*text, len(*text)-excess)
			r = l.write()
		}
	}
	return r, r.Size() <= limit
}

// cut shortens text to at most size bytes, its mark included.
func cut(text string, size int) string {
	const mark = "…[cut to fit]"
	end := size - len(mark)
	if end < 0 {
		return ""
	}
	for end > 0 && !utf8.RuneStart(text[end]) {
		end--
	}
	return text[:end] + mark
}

// withoutPayload keeps the counts of replays and resumes, so that a limit on them still holds.
func (l Letter) withoutPayload() Letter {
	source := *l.Source
	source.Key, source.Value, source.Headers = nil, nil, nil
	if replays, first := l.history(); replays > 0 {
		source.Headers = historyHeaders(replays, first)
	}
	source.Headers = append(source.Headers, resumeHeaders(l.Resumed())...)
	l.Source, l.Omitted = &source, true
	return l
}

func (l Letter) write() *spec.Record {
	hs := make(headers, 0, 16)
	hs.addText(versionHeader, version)
	hs.addText(stepHeader, l.Step)
	if !l.Time.IsZero() {
		hs.addText(timeHeader, l.Time.UTC().Format(time.RFC3339Nano))
	}
	if l.Attempts != 0 {
		hs.addNumber(attemptsHeader, l.Attempts)
	}
	hs.addText(inputHeader, l.Input)
	hs.addEncoded(inputCoderHeader, inputBytesHeader, l.EncodedInput)
	hs.addEncoded(originCoderHeader, originBytesHeader, l.EncodedOrigin)
	if l.ErrorType != "" {
		// Even when empty, since Kafka Streams' readers expect all three.
		hs.add(exceptionHeader, []byte(l.ErrorType))
		hs.add(messageHeader, []byte(l.Message))
		hs.add(stackHeader, []byte(l.StackTrace))
	} else {
		hs.addText(messageHeader, l.Message)
		hs.addText(stackHeader, l.StackTrace)
	}

	r, payload := &spec.Record{Timestamp: spec.NoTimestamp}, payloadNone
	switch {
	case l.Source != nil:
		r.Key, r.Value, r.Headers, payload = l.Source.Key, l.Source.Value, l.Source.Headers, payloadRecord
		if l.Omitted {
			payload = payloadOmitted
		}
		hs.addCoordinates(streamsPrefix, l.Coordinates())
		if l.Source.Timestamp != spec.NoTimestamp {
			hs.addNumber(timestampHeader, l.Source.Timestamp)
		}
	case l.HasOrigin:
		r.Value, payload = []byte(l.Origin), payloadText
	}
	hs.addText(payloadHeader, payload)
	r.Headers = slices.Insert([]spec.Header(hs), 0, r.Headers...)
	return r
}

func (hs *headers) addEncoded(coderName, bytesName string, e Encoded) {
	if e.Coder != "" {
		hs.addText(coderName, e.Coder)
		hs.add(bytesName, e.Bytes)
	}
}
