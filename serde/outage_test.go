package serde_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/dlq"
	"github.com/weirstream/weir/kafkaio"
	"github.com/weirstream/weir/serde"
	"github.com/weirstream/weir/weirtest"
)

func wait(d *weirtest.Driver, minutes int) {
	for range minutes {
		d.AdvanceClock(time.Minute)
	}
}

// Records whose schema is cached would succeed, and so make the others look bad to a step that only counts errors.
func TestAnOutageMakesNoLetterAndKeepsTheOrder(t *testing.T) {
	for name, c := range map[string]struct {
		behind  int
		restart bool
	}{"a record alone": {}, "with others behind it": {behind: 20}, "across a restart": {20, true}} {
		t.Run(name, func(t *testing.T) {
			s := newServer(t)
			cached, other := s.prefix(orderSchema), s.prefix(olderSchema)
			d := drive(t, through(decodeOrder(s.registry()), encodeJSON(serde.Registry{}, "")))
			d.Put("in", "key", cached+"\x02a\x00")
			equal(t, len(d.Read("out")), 1)

			s.down.Store(true)
			d.Put("in", "key", other+"\x02b")
			want := []string{`{"id":"b","cents":0}`}
			for n := range c.behind {
				d.Put("in", "key", cached+"\x02c"+string(rune(2*n)))
				want = append(want, fmt.Sprintf(`{"id":"c","cents":%d}`, n))
			}
			wait(d, 10)
			if c.restart {
				d.Restart()
			}
			wait(d, 10)
			equal(t, len(d.Read("out")), 0)

			s.down.Store(false)
			wait(d, 1)
			equal(t, values(d.Read("out")), want)
			equal(t, causes(d.DeadLetters("dlq")), nil)
		})
	}
}

func TestTheChainsOptionsDoNotTurnAnOutageIntoLetters(t *testing.T) {
	s := newServer(t)
	s.down.Store(true)
	d := drive(t, func(in weir.Composer[kafkaio.Record]) weir.Composer[kafkaio.Record] {
		in = in.With(weir.Timeout(time.Nanosecond), weir.PauseOnOutage(0, 0, 0), weir.Retry(3, 0, 0), weir.MaxConsecutiveFailures(1))
		return weir.Apply(weir.Apply(in, "Decode", decodeOrder(s.registry())), "Encode", encodeOrder(s.registry(), "out"))
	})
	d.Put("in", "key", s.prefix(orderSchema)+"\x02a\x00")
	wait(d, 10)
	s.down.Store(false)
	wait(d, 1)
	equal(t, []int{len(d.Read("out")), len(d.DeadLetters("dlq"))}, []int{1, 0})
}

func TestARestartThatDeclaresAnIDUnknownEndsThePauseAtIt(t *testing.T) {
	s := newServer(t)
	s.down.Store(true)
	d := drive(t, through(decodeOrder(s.registry()), encodeJSON(serde.Registry{}, "")))
	d.Put("in", "key", "\x00\x00\x00\x00\x11")
	d.Put("in", "key", "behind it")
	equal(t, len(d.DeadLetters("dlq")), 0)
	d.RestartWith(pipeline(through(decodeOrder(s.registry().With("weir.unknown.schema.ids", "17")), encodeJSON(serde.Registry{}, ""))))
	equal(t, len(d.DeadLetters("dlq")), 2)
}

func TestAConcurrentStepMakesNoLetterInAnOutageEither(t *testing.T) {
	s := newServer(t)
	prefix := s.prefix(orderSchema)
	s.down.Store(true)
	d := drive(t, through(decodeOrder(s.registry()), encodeJSON(serde.Registry{}, ""), weir.Concurrent(4)))
	d.Put("in", "key", prefix+"\x02a\x00")
	wait(d, 10)
	s.down.Store(false)
	wait(d, 1)
	equal(t, []int{len(d.Read("out")), len(d.DeadLetters("dlq"))}, []int{1, 0})
}

func TestAnEncoderWaitsForItsSchemaToBeRegistered(t *testing.T) {
	s := newServer(t)
	d := drive(t, through(decodeJSON(serde.Registry{}), encodeOrder(s.registry().With("auto.register.schemas", "false"), "in")))
	d.Put("in", "key", `{"id":"a"}`)
	d.Put("in", "key", `{"id":"b"}`)
	wait(d, 10)
	prefix := s.prefix(orderSchema)
	wait(d, 1)
	equal(t, values(d.Read("out")), []string{prefix + "\x02a\x00", prefix + "\x02b\x00"})
	equal(t, causes(d.DeadLetters("dlq")), nil)
}

func TestAStepThatMayNotPauseStopsTheJobAndShowsNoPassword(t *testing.T) {
	s := newServer(t, srfake.WithAuth("Basic other"))
	r := s.registry().With("basic.auth.user.info", "key:s3cr3t")
	d := drive(t, through(decodeOrder(r), encodeJSON(r, ""), weir.PauseOnOutage(0, 0, 0)))
	d.Put("in", "key", s.prefix(orderSchema)+"\x02a\x00")
	err := d.Err()
	contains(t, err, "check what the login is allowed")
	if strings.Contains(fmt.Sprintf("%+v", err), "s3cr3t") {
		t.Error(err)
	}
}

var addOrder = weir.LookupFn(func(r kafkaio.Record) string { return string(r.Key) }, func(r kafkaio.Record, o Order) (kafkaio.Record, error) {
	return kafkaio.Record{Value: fmt.Append(nil, o)}, nil
})

func TestATableIsDecodedAndLosesNoRowInAnOutage(t *testing.T) {
	s := newServer(t)
	d := weirtest.NewDriver(t, func(scope beam.Scope, cluster kafkaio.Cluster) {
		orders := kafkaio.Table(scope, cluster, "orders", decodeOrder(s.registry()))
		result := weir.Apply(weir.Of[kafkaio.Record](scope, kafkaio.Read(scope, cluster, "in")), "Order", addOrder(orders)).Result()
		kafkaio.Write(scope, cluster, "out", result.Output)
		dlq.Write(scope, cluster, "dlq", result.Failures)
	})
	d.Put("orders", "a", s.prefix(orderSchema)+"\x02a\x06")
	d.Put("orders", "b", s.prefix(orderSchema)+"\x02b\x06")
	d.PutRecords("orders", kafkaio.Record{Key: []byte("b")})
	d.Put("in", "a", "")
	d.Put("in", "b", "")
	equal(t, values(d.Read("out")), []string{"{a 3}"})

	// A table waits within its call, from which a test could never return to end the outage.
	s.down.Store(true)
	d.Put("orders", "b", s.prefix(olderSchema)+"\x02b")
	contains(t, d.Err(), "HTTP 502")
	s.down.Store(false)
	d.Restart()
	d.Put("in", "b", "")
	equal(t, values(d.Read("out")), []string{"{b 0}"})
	equal(t, causes(d.DeadLetters("dlq")), nil)
}

var laterByKey = weir.RetryLaterFn(func(r kafkaio.Record) string { return string(r.Key) })

func TestRetryLaterIsRefusedForAStepThatWaitsForARegistry(t *testing.T) {
	build := func(step weir.Step[kafkaio.Record, Order]) (refusal string) {
		defer func() { refusal = fmt.Sprint(recover()) }()
		_, s := beam.NewPipelineWithRoot()
		weir.Apply(weir.Of[kafkaio.Record](s, beam.Create(s, kafkaio.Record{})), "Decode", step, laterByKey(time.Second))
		return ""
	}
	contains(t, build(decodeOrder(newServer(t).registry())), "it waits out an outage by itself")
	equal(t, build(decodeJSON(serde.Registry{})), "<nil>")
}
