package format

import (
	"encoding/binary"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weirstream/weir/internal/kafka/spec"
)

// springOrigin has a topic, partition, offset and timestamp, in that order.
func springOrigin(family string, r *spec.Record) (hs headers) {
	hs.addText(family+"original-topic", r.Topic)
	hs.add(family+"original-partition", binary.BigEndian.AppendUint32(nil, uint32(r.Partition)))
	hs.add(family+"original-offset", binary.BigEndian.AppendUint64(nil, uint64(r.Offset)))
	hs.add(family+"original-timestamp", binary.BigEndian.AppendUint64(nil, uint64(r.Timestamp)))
	return hs
}

// letterOf appends headers to an origin, as a system does that sends it to a dead-letter topic at the time 5000.
func letterOf(origin *spec.Record, more ...headers) *spec.Record {
	return &spec.Record{
		Topic: "dead", Timestamp: 5000, Key: origin.Key, Value: origin.Value,
		Headers: slices.Concat(origin.Headers, slices.Concat(more...)),
	}
}

func parsed(t *testing.T, r *spec.Record) Letter {
	t.Helper()
	l, err := Parse(r)
	if err != nil {
		t.Fatal(err)
	}
	return l
}

func TestReadsBothFamiliesOfSpringsHeaders(t *testing.T) {
	origin := order()
	origin.Partition, origin.Offset = 1<<24+2, 1<<40+200
	origin.Headers = append(origin.Headers, pairs("kafka_correlationId", "7", "__TypeId__", "Order")...)
	for _, family := range []string{"kafka_dlt-", "kafka_"} {
		got := parsed(t, letterOf(origin,
			pairs("springDeserializerExceptionValue", "\xac\xed"),
			pairs(family+"exception-fqcn", "E", family+"exception-message", "m", family+"exception-stacktrace", "s"),
			springOrigin(family, origin),
			pairs(family+"original-timestamp-type", "CreateTime", "kafka_dlt-original-consumer-group", "billing", "retry_topic-attempts", "\x00\x00\x00\x02")))
		equal(t, got, Letter{
			Format: Spring, Step: "billing", ErrorType: "E", Message: "m", StackTrace: "s", Origin: "caf\xe9", HasOrigin: true,
			Time: time.UnixMilli(5000), Source: origin, First: Coordinates{"orders", 1<<24 + 2, 1<<40 + 200},
		})
	}
}

func TestASpringLetterNamesTheInnermostCauseOfItsLastFailure(t *testing.T) {
	wrapper := func(stack string) headers {
		return pairs("kafka_dlt-exception-fqcn", "Wrapper", "kafka_dlt-exception-cause-fqcn", "Cause",
			"kafka_dlt-exception-message", "failed", "kafka_dlt-exception-stacktrace", "Wrapper: failed"+stack)
	}
	key := pairs("kafka_dlt-key-exception-fqcn", "Key", "kafka_dlt-key-exception-message", "bad")
	for name, c := range map[string]struct {
		headers            headers
		errorType, message string
	}{
		"two causes":            {wrapper("\n\tat f\nCaused by: a.B: b\n\tat g\nCaused by: a.C$D: c: d\n\t... 2 more\n"), "a.C$D", "c: d"},
		"message of two lines":  {wrapper("\nCaused by: a.B: b\n at line 1\n\tat g\n"), "a.B", "b\n at line 1"},
		"no message":            {wrapper("\nCaused by: a.A\nCaused by: a.B\n\tat g\n"), "a.B", "failed"},
		"written on Windows":    {wrapper("\r\nCaused by: a.A\r\n\tat f\r\nCaused by: a.B: b\r\n\tat g\r\n"), "a.B", "b"},
		"suppressed":            {wrapper("\nCaused by: a.B: b\n\tSuppressed: a.S\n\tCaused by: a.T: t\n"), "a.B", "b"},
		"circle of causes":      {wrapper("\nCaused by: a.B: b\n\tat g\nCaused by: [CIRCULAR REFERENCE: Wrapper]\n"), "a.B", "b"},
		"no cause in the trace": {wrapper("\n\tat f\n"), "Cause", "failed"},
		"key, then listener":    {slices.Concat(key, wrapper("")), "Cause", "failed"},
		"listener, then key":    {slices.Concat(wrapper("\nCaused by: a.B: b\n"), key), "Key", "in the key: bad"},
		"key with a cause":      {slices.Concat(key, pairs("kafka_dlt-exception-cause-fqcn", "Cause")), "Cause", "in the key: bad"},
		"an earlier cause":      {slices.Concat(wrapper(""), pairs("kafka_dlt-exception-fqcn", "E", "kafka_dlt-exception-message", "m")), "E", "m"},
		"then retry topics":     {slices.Concat(wrapper("\nCaused by: a.B: b\n"), pairs("kafka_exception-fqcn", "E")), "E", ""},
		"no exception":          {springOrigin("kafka_dlt-", order()), "", ""},
	} {
		t.Run(name, func(t *testing.T) {
			got := parsed(t, letterOf(order(), c.headers))
			equal(t, []string{got.ErrorType, got.Message}, []string{c.errorType, c.message})
		})
	}
}

func TestTheFirstOfSpringsOriginsCounts(t *testing.T) {
	second := &spec.Record{Topic: "orders-dlt", Partition: 1, Offset: 9, Timestamp: 2000}
	for _, families := range [][2]string{{"kafka_dlt-", "kafka_dlt-"}, {"kafka_", "kafka_dlt-"}, {"kafka_dlt-", "kafka_"}} {
		got := parsed(t, letterOf(order(), springOrigin(families[0], order()), springOrigin(families[1], second)))
		equal(t, got.Source, order())
	}

	untimed := parsed(t, letterOf(order(), springOrigin("kafka_dlt-", order())[:3], springOrigin("kafka_dlt-", second)))
	equal(t, untimed.Source.Timestamp, spec.NoTimestamp)
}

func TestASpringOriginWithTheTimestampMinusOneHasNone(t *testing.T) {
	origin := order()
	origin.Timestamp = -1
	equal(t, parsed(t, letterOf(origin, springOrigin("kafka_dlt-", origin))).Source.Timestamp, spec.NoTimestamp)
}

func TestARecordThatSpringSendsBackEachTimeKeepsItsCountAndDoesNotGrow(t *testing.T) {
	source := order()
	for replays := range 3 {
		l := parsed(t, letterOf(source, pairs("kafka_dlt-exception-fqcn", "E"), springOrigin("kafka_dlt-", source)))
		equal(t, []any{l.Replays, l.First, l.Coordinates().Offset}, []any{replays, Coordinates{"orders", 2, 41}, source.Offset})
		var err error
		if source, err = l.Replay(); err != nil {
			t.Fatal(err)
		}
		equal(t, len(source.Headers), len(order().Headers)+4)
		source.Offset++
	}
}

func TestASpringLetterWithoutItsTopicIsReadButNotReplayed(t *testing.T) {
	l := parsed(t, letterOf(order(), pairs("kafka_dlt-exception-fqcn", "E"), springOrigin("kafka_dlt-", order())[1:]))
	equal(t, []string{l.ErrorType, l.Origin}, []string{"E", "caf\xe9"})
	if _, err := l.Replay(); !errors.Is(err, ErrNoSource) {
		t.Errorf("replay gave %v", err)
	}
}

func TestAnotherSystemsLetterKeepsSpringsHeadersInItsOrigin(t *testing.T) {
	origin := letterOf(order(), springOrigin("kafka_dlt-", order()), pairs("retry_topic-attempts", "\x00\x00\x00\x02"))
	weir, _ := roundTrip(t, failed(origin), roomy)
	letters := map[Format]*spec.Record{Weir: weir}
	for format, prefix := range map[Format]string{Streams: streamsPrefix, Connect: connectPrefix} {
		letters[format] = letterOf(origin, pairs(prefix+"topic", "dead", prefix+"partition", "0", prefix+"offset", "0"))
	}
	for format, r := range letters {
		got := parsed(t, r)
		equal(t, got.Format, format)
		equal(t, got.Source, origin)
	}
}

func TestMalformedHeadersOfSpringAreNamed(t *testing.T) {
	whole := springOrigin("kafka_dlt-", order())
	for want, hs := range map[string]headers{
		`kafka_dlt-original-partition is "2", not a binary number of 4 bytes`: slices.Concat(whole[:1], pairs(whole[1].Key, "2")),
		`kafka_dlt-original-offset is "\x00\x00\x00\x01", not a binary`:       slices.Concat(whole[:2], pairs(whole[2].Key, "\x00\x00\x00\x01")),
		`kafka_dlt-original-timestamp is "", not a binary number of 8 bytes`:  slices.Concat(whole[:3], headers{{Key: whole[3].Key}}),
		"no header kafka_dlt-original-offset":                                 slices.Concat(whole[:2], whole),
		"no header kafka_original-partition":                                  pairs("kafka_original-topic", "orders"),
		"no dead-letter headers":                                              pairs("kafka_correlationId", "7", "retry_topic-attempts", "2"),
	} {
		if _, err := Parse(&spec.Record{Headers: hs}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}
