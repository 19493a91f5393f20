package kafkaio_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/kafkaio"
)

func valueOf(r kafkaio.Record) string { return string(r.Value) }

var (
	parseRow = weir.MapFn(func(r kafkaio.Record) (string, error) {
		if valueOf(r) == "bad" {
			return "", errors.New("no such row")
		}
		return valueOf(r), nil
	})
	addRow = weir.LeftLookupFn(valueOf, func(r kafkaio.Record, row string, _ bool) (kafkaio.Record, error) {
		return kafkaio.Record{Value: fmt.Appendf(nil, "%s=%s", r.Value, row)}, nil
	})
	typeOfFailure = weir.MapFn(func(f weir.Failure) (kafkaio.Record, error) {
		return kafkaio.Record{Value: fmt.Appendf(nil, "%s:%s", f.OriginElement, f.ExceptionType)}, nil
	})
)

func row(minute int, key string, value []byte) *kgo.Record {
	return &kgo.Record{Partition: int32(key[0] % 2), Timestamp: at(minute), Key: []byte(key), Value: value}
}

func TestABoundedLookupGivesTheSameOnEachRunner(t *testing.T) {
	home, rows, keys := config(t, brokers.plain), newTopic(t, 2), newTopic(t, 3)
	rows.produce(row(1, "a", []byte("1")), row(9, "a", []byte("2")), row(9, "a", []byte("bad")),
		row(1, "b", []byte("3")), row(9, "b", nil), row(9, "c", []byte("4")), rec(0, 9, "keyless"))
	keys.produce(rec(0, 5, "a"), rec(1, 5, "b"), rec(2, 5, "c"), rec(2, 5, "d"))

	onEachRunner(t, func(t *testing.T, run job) {
		var latest, everywhere, then, failures sink
		if err := run(t, home, func(s beam.Scope) {
			table := kafkaio.Table(s, plain(), rows.name, parseRow, kafkaio.StopAtEnd())
			in := weir.Of[kafkaio.Record](s, kafkaio.Read(s, plain(), keys.name, kafkaio.StopAtEnd()))
			latest.collect(s, weir.Apply(in, "Latest", addRow(table)).Result().Output)
			everywhere.collect(s, weir.Apply(in, "Everywhere", addRow(table.Broadcast())).Result().Output)
			then.collect(s, weir.Apply(in, "Then", addRow(table.AsOfEventTime(time.Hour))).Result().Output)
			failures.collect(s, weir.Apply(weir.Of[weir.Failure](s, weir.Failures(in)), "Type", typeOfFailure).Result().Output)
		}); err != nil {
			t.Fatal(err)
		}
		got := [...]string{latest.values(), everywhere.values(), then.values(), failures.values()}
		if want := [...]string{"a=2 b= c=4 d=", "a=2 b= c=4 d=", "a=1 b=3 c= d=", "bad:*errors.errorString keyless:weir.nullKeyError"}; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}

func TestAnEndlessLookupIsRefusedOnPrism(t *testing.T) {
	rows, keys := newTopic(t, 1), newTopic(t, 1)
	keys.produce(rec(0, 5, "a"))
	wantError(t, onPrism(t, func(s beam.Scope) {
		table := kafkaio.Table(s, plain(), rows.name, parseRow, kafkaio.StopAtEnd())
		weir.Apply(weir.Of[kafkaio.Record](s, kafkaio.Read(s, plain(), keys.name)), "Lookup", addRow(table))
	}), `"Lookup"`, "only Weir's Go runner can load a table")
}

func TestATableThatWouldMissRowsIsRefused(t *testing.T) {
	defer func() { wantError(t, fmt.Errorf("%v", recover()), `"rows"`, "read from its beginning") }()
	kafkaio.Table(beam.NewPipeline().Root(), plain(), "rows", parseRow, kafkaio.StartAtLatest())
}
