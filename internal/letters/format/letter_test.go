package format

import (
	"bytes"
	"errors"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	"github.com/weirstream/weir/internal/kafka/spec"
)

const roomy = 1 << 20

func pairs(texts ...string) (hs headers) {
	for i := 0; i < len(texts); i += 2 {
		hs.add(texts[i], []byte(texts[i+1]))
	}
	return hs
}

func order() *spec.Record {
	return &spec.Record{
		Topic: "orders", Partition: 2, Offset: 41, Timestamp: 1000, Key: []byte{}, Value: []byte("caf\xe9"),
		Headers: []spec.Header{{Key: "h", Value: []byte{0, 255}}, {Key: "h"}, {Key: "h", Value: []byte{}}},
	}
}

func failed(source *spec.Record) Letter {
	l := Letter{
		Format: Weir, Step: "Enrich", ErrorType: "*main.E", Message: "no customer", StackTrace: "main.enrich", Input: "{}",
		Time: time.Date(2024, 5, 6, 7, 8, 9, 1000, time.UTC), Attempts: 3, Source: source,
	}
	if source != nil {
		l.Origin, l.HasOrigin, l.First = string(source.Value), true, l.Coordinates()
	}
	return l
}

func roundTrip(t *testing.T, l Letter, limit int) (*spec.Record, Letter) {
	t.Helper()
	r, err := l.Record(limit)
	if err != nil {
		t.Fatal(err)
	}
	if r.Size() > limit {
		t.Fatalf("the letter takes %d bytes, over the limit of %d", r.Size(), limit)
	}
	if l, err = Parse(r); err != nil {
		t.Fatal(err)
	}
	return r, l
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("(-want +got):\n%s", diff)
	}
}

func TestVersion1IsPinned(t *testing.T) {
	got, _ := roundTrip(t, failed(order()), roomy)
	equal(t, got, &spec.Record{
		Timestamp: spec.NoTimestamp, Key: []byte{}, Value: []byte("caf\xe9"),
		Headers: append(order().Headers, pairs(
			"__weir.errors.version", "1", "__weir.errors.step", "Enrich", "__weir.errors.time", "2024-05-06T07:08:09.000001Z",
			"__weir.errors.attempts", "3", "__weir.errors.input", "{}",
			"__streams.errors.exception", "*main.E", "__streams.errors.message", "no customer", "__streams.errors.stacktrace", "main.enrich",
			"__streams.errors.topic", "orders", "__streams.errors.partition", "2", "__streams.errors.offset", "41",
			"__weir.errors.timestamp", "1000", "__weir.errors.payload", "record")...),
	})
}

func TestALetterReadsBackWhole(t *testing.T) {
	text, empty := failed(nil), failed(nil)
	text.Origin, text.HasOrigin, empty.HasOrigin = "card ****", true, true
	text.EncodedInput, text.EncodedOrigin = Encoded{"a", []byte{1}}, Encoded{"b", []byte{}}
	inner, _ := roundTrip(t, text, roomy)
	inner.Topic = "dead"
	for name, l := range map[string]Letter{
		"record": failed(order()), "tombstone": failed(&spec.Record{Topic: "t"}), "dead letter as origin": failed(inner),
		"text": text, "empty text": empty, "untracked": failed(nil),
	} {
		t.Run(name, func(t *testing.T) {
			_, got := roundTrip(t, l, roomy)
			equal(t, got, l)
		})
	}
}

func TestEveryLimitGivesALetterThatFits(t *testing.T) {
	source := order()
	source.Value = bytes.Repeat([]byte("v"), 2000)
	l := failed(source)
	l.Input, l.StackTrace, l.Message = strings.Repeat("é", 200), strings.Repeat("€", 100), strings.Repeat("m", 300)
	l.EncodedInput = Encoded{"c", make([]byte, 100)}
	for limit := 300; limit < 4500; limit++ {
		_, got := roundTrip(t, l, limit)
		equal(t, got.Coordinates(), l.Coordinates())
		if limit >= source.Size()+500 {
			equal(t, got.Source, source)
		} else if _, err := got.Replay(); limit < source.Size() && !errors.Is(err, ErrOmitted) {
			t.Fatalf("limit %d: replay gave %v", limit, err)
		}
		if limit >= 620 && (got.Step != l.Step || got.ErrorType != l.ErrorType) || !utf8.ValidString(got.Input+got.StackTrace) {
			t.Fatalf("limit %d gave %+v", limit, got)
		}
	}
	if _, err := l.Record(200); err == nil {
		t.Error("a letter fitted into 200 bytes")
	}
}

func TestFiftyReplaysDoNotGrowARecord(t *testing.T) {
	source := order()
	for replays := range 50 {
		_, l := roundTrip(t, failed(source), roomy)
		equal(t, l.Replays, replays)
		equal(t, l.First, Coordinates{"orders", 2, 41})
		var err error
		if source, err = l.Replay(); err != nil {
			t.Fatal(err)
		}
		source.Offset++
	}
	want := order()
	want.Offset += 50
	want.Headers = append(want.Headers, pairs(
		"__weir.replay.count", "50", "__weir.replay.topic", "orders", "__weir.replay.partition", "2", "__weir.replay.offset", "41")...)
	equal(t, source, want)

	source.Value = make([]byte, roomy)
	if _, l := roundTrip(t, failed(source), roomy); !l.Omitted || l.Replays != 50 {
		t.Errorf("omitted: %v, after %d replays", l.Omitted, l.Replays)
	}
}

func TestOnlyARecordOfATopicIsReplayed(t *testing.T) {
	for _, l := range []Letter{{Origin: "masked", HasOrigin: true}, failed(&spec.Record{Value: []byte("made up")})} {
		_, l = roundTrip(t, l, roomy)
		if _, err := l.Replay(); !errors.Is(err, ErrNoSource) {
			t.Errorf("replay of %q gave %v", l.Origin, err)
		}
	}
}

func TestReadsKafkaStreamsAndConnect(t *testing.T) {
	for format, diagnosis := range map[Format]headers{
		Streams: pairs("__streams.errors.offset", "7", "__streams.errors.exception", "E", "__streams.errors.message", "m",
			"__streams.errors.stacktrace", "s", "__streams.errors.topic", "orders", "__streams.errors.partition", "2", "__streams.errors.offset", "41"),
		Connect: pairs("__connect.errors.topic", "orders", "__connect.errors.partition", "2", "__connect.errors.offset", "41",
			"__connect.errors.stage", "VALUE_CONVERTER", "__connect.errors.exception.class.name", "E",
			"__connect.errors.exception.message", "m", "__connect.errors.exception.stacktrace", "s"),
	} {
		r := order()
		r.Topic, r.Offset, r.Headers = "dead", 0, append(r.Headers, diagnosis...)
		got, err := Parse(r)
		if err != nil {
			t.Fatal(err)
		}
		equal(t, got, Letter{
			Format: format, Step: map[Format]string{Connect: "VALUE_CONVERTER"}[format], ErrorType: "E", Message: "m", StackTrace: "s",
			Origin: "caf\xe9", HasOrigin: true, Time: time.UnixMilli(1000), Source: order(), First: Coordinates{"orders", 2, 41},
		})
	}
}

func TestParseNamesWhatItCannotRead(t *testing.T) {
	for want, hs := range map[string]headers{
		"no dead-letter headers":     pairs("h", "v"),
		`format version "2"`:         pairs(versionHeader, "2"),
		"no header " + versionHeader: pairs(stepHeader, "Parse"),
		payloadHeader:                pairs(versionHeader, "1"),
		timeHeader:                   pairs(versionHeader, "1", timeHeader, "noon"),
		"__streams.errors.partition": pairs("__streams.errors.topic", "t", "__streams.errors.partition", "\x00\x00\x00\x01"),
	} {
		if _, err := Parse(&spec.Record{Headers: hs}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}
