package main

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/kafka/spec"
)

// transact writes records in a transaction, and leaves it open until end is called.
func (f *fixture) transact(records ...*kgo.Record) (end func(kgo.TransactionEndTry)) {
	producer := f.connect(kgo.TransactionalID(f.prefix + rand.Text()))
	f.check(producer.BeginTransaction())
	f.check(producer.ProduceSync(f.Context(), records...).FirstErr())
	return func(how kgo.TransactionEndTry) {
		if err := producer.EndTransaction(f.Context(), how); err != nil {
			f.Error(err)
		}
	}
}

func (f *fixture) letters(o outcome) (letters []letterJSON) {
	for line := range strings.Lines(o.stdout) {
		var l letterJSON
		f.check(json.Unmarshal([]byte(line), &l))
		letters = append(letters, l)
	}
	return letters
}

// listed returns the orders whose letters are listed.
func (f *fixture) listed(more ...string) (orders []int64) {
	for _, l := range f.letters(f.run(0, "list", append(more, "--json")...)) {
		orders = append(orders, l.Source.Offset)
	}
	return orders
}

func TestStatsCountsByStepAndErrorType(t *testing.T) {
	f := newFixture(t)
	other := f.failure("Enrich", 9)
	other.ErrorType = "panic"
	f.write(f.failure("Parse", 1), f.failure("Enrich", 5), f.failure("Enrich", 2), other)
	f.replay(counts{Replayed: 1}, "--step", "Parse")
	equal(t, f.run(0, "stats").stdout, `STEP    ERROR TYPE         LETTERS  FIRST                 LAST                  PENDING
Enrich  *main.EnrichError        2  2024-03-01T12:02:00Z  2024-03-01T12:05:00Z  2
Enrich  panic                    1  2024-03-01T12:09:00Z  2024-03-01T12:09:00Z  1
Parse   *main.ParseError         1  2024-03-01T12:01:00Z  2024-03-01T12:01:00Z  0

STEP    LETTERS  PENDING  MESSAGE
Enrich        2        2  order … is wrong
Enrich        1        1  order 9 is wrong
Parse         1        0  order 1 is wrong

4 dead letters in `+f.dlq+`
3 pending, 1 replayed
The oldest pending letter is from 2024-03-01T12:02:00Z.
`)
	equal(t, f.run(0, "stats", "--json", "--step", "Parse").stdout, `{"topic":"`+f.dlq+`","letters":1,"unreadable":0,"pending":0,`+
		`"standings":{"discarded":0,"failed_again":0,"pending":0,"replayed":1,"resumed":0},"oldest_pending":null,"oldest_pending_age_seconds":null,"groups":[`+
		`{"pipeline_step":"Parse","exception_type":"*main.ParseError","letters":1,"pending":0,"first":"2024-03-01T12:01:00Z","last":"2024-03-01T12:01:00Z",`+
		`"messages":[{"pattern":"order 1 is wrong","example":"order 1 is wrong","letters":1,"pending":0}]}]}`+"\n")
}

func TestFiltersChooseLetters(t *testing.T) {
	f := newFixture(t)
	f.write(f.failure("Parse", 0), f.failure("Enrich", 1), f.failure("Price", 2), f.failure("Enrich", 3))
	for flags, want := range map[string][]int64{
		"--step Enrich":                 {1, 3},
		"--step Parse --step Price":     {0, 2},
		"--error-type *main.PriceError": {2},
		"--step Enrich --limit 1":       {1},
		"--since 2024-03-01 --until 1h": {0, 1, 2, 3},
		"--since 7d":                    nil,
		"--since 2024-03-01T13:01:00+01:00 --until 2024-03-01T12:03:00Z": {1, 2},
		"--step Enrich --error-type *main.PriceError":                    nil,
	} {
		if got := f.listed(strings.Fields(flags)...); !slices.Equal(got, want) {
			t.Errorf("%s lists %v, want %v", flags, got, want)
		}
	}
	contains(t, f.run(0, "replay", "--step", "enrich").stderr, "read 4 letters, and none passes the filters")
	equal(t, f.exists(f.ledger), false)
}

func TestListMergesPartitionsByTime(t *testing.T) {
	f := newFixture(t)
	now := time.Now()
	for n, partition := range []int32{1, 0, 0, 1} {
		r := f.record(f.failure("Parse", n), partition)
		r.Timestamp = now.Add(time.Duration(n) * time.Second)
		f.produce(r)
	}
	equal(t, f.run(0, "list").stdout, `LETTER  TIME                  STEP   ERROR TYPE        STANDING  MESSAGE
1@0     2024-03-01T12:00:00Z  Parse  *main.ParseError  pending   order 0 is wrong
0@0     2024-03-01T12:01:00Z  Parse  *main.ParseError  pending   order 1 is wrong
0@1     2024-03-01T12:02:00Z  Parse  *main.ParseError  pending   order 2 is wrong
1@1     2024-03-01T12:03:00Z  Parse  *main.ParseError  pending   order 3 is wrong
`)
}

func TestShowPutsOriginInputAndErrorSideBySide(t *testing.T) {
	f := newFixture(t)
	l := f.failure("Enrich", 1)
	l.StackTrace, l.Source.Headers = "main.enrich\n\tsteps.go:12", []spec.Header{{Key: "h"}}
	f.write(f.failure("Parse", 0), l)
	shown := f.run(0, "show", "0@1").stdout
	contains(t, strings.Join(strings.Fields(shown), " "),
		"Source "+f.source+"/1@1", "ORIGIN │ INPUT │ ERROR", "order-1 │ input 1 │ *main.EnrichError │ │ order 1 is wrong", "main.enrich steps.go:12")
	equal(t, f.run(0, "show", "--step", "Enrich").stdout, shown)
	equal(t, f.run(0, "show", "0@1", "--json").stdout, `{"letter":"0@1","format":"weir","pipeline_step":"Enrich","input_element":"input 1",`+
		`"origin_element":"order-1","exception_type":"*main.EnrichError","exception_message":"order 1 is wrong","stack_trace":"main.enrich\n\tsteps.go:12",`+
		`"timestamp":"2024-03-01T12:01:00Z","replays":0,"resumes":0,"standing":"pending","ended":null,"source":{"topic":"`+f.source+`","partition":1,"offset":1,"timestamp_ms":1709294400000,`+
		`"omitted":false,"key_base64":"a2V5LTE=","value_base64":"b3JkZXItMQ==","headers":[{"name":"h","value_base64":null}]}}`+"\n")
	equal(t, len(f.letters(f.run(0, "show", "0@1", "0@0", "--json"))), 2)
	for _, id := range []string{"0@2", "0@99", "1@0", "7@0"} {
		contains(t, f.run(exitFailed, "show", id).stderr, "no committed record")
	}
}

func TestLettersOfKafkaStreamsAndConnectAreReadAndReplayed(t *testing.T) {
	f := newFixture(t)
	for n, c := range [][]string{
		{"__streams.errors.", "exception", "java.io.IOException", "message", "no JSON"},
		{"__connect.errors.", "stage", "VALUE_CONVERTER", "exception.class.name", "DataException"},
	} {
		r := &kgo.Record{Topic: f.dlq, Value: fmt.Append(nil, "order-", n)}
		for h := range slices.Chunk(append(c[1:], "topic", f.source, "partition", "1", "offset", fmt.Sprint(n)), 2) {
			r.Headers = append(r.Headers, kgo.RecordHeader{Key: c[0] + h[0], Value: []byte(h[1])})
		}
		f.produce(r)
	}
	contains(t, f.run(0, "stats").stdout, "java.io.IOException", "VALUE_CONVERTER  DataException")
	contains(t, f.run(0, "show", "--limit", "0").stdout, "(kafka-streams)", "no JSON", "(kafka-connect)")
	f.replay(counts{Replayed: 2})
	f.wantOrders(f.source, 0, 1)
}

func TestARecordThatIsNoLetterIsReported(t *testing.T) {
	f := newFixture(t)
	for range 7 {
		f.produce(&kgo.Record{Topic: f.dlq, Value: []byte("plain")})
	}
	contains(t, f.run(exitFailed, "stats").stderr, "7 records and no dead letter")
	f.write(f.failure("Parse", 0))
	for _, command := range []string{"stats", "list", "show", "replay"} {
		contains(t, f.run(0, command).stderr, "skipped 0@0: ", "in all, 7 records")
	}
	equal(t, f.replay(counts{Already: 1}).Unreadable, 7)
	contains(t, f.run(exitFailed, "show", "0@3").stderr, "0@3 is not a dead letter")
}

func TestNoCommandPrintsARecordsControlCharacters(t *testing.T) {
	const controls = "\x1b[2J\r\a\x7f\u009b\u202e\u2066\U000e0041"
	f := newFixture(t)
	l := f.failure(controls, 0)
	l.Message, l.Input, l.StackTrace = controls, controls, controls
	l.Source.Topic, l.Source.Key, l.Source.Value = controls, []byte(controls), []byte(controls+"\x9b")
	l.Source.Headers = []spec.Header{{Key: controls, Value: []byte(controls)}}
	f.write(l)
	for _, command := range []string{"stats", "list", "show", "replay"} {
		for _, mode := range []string{"--json=false", "--json"} {
			o := weir(t.Context(), f.args(command, mode)...)
			printed := o.stdout + o.stderr
			contains(t, printed, `\u202e`)
			if strings.ContainsFunc(printed, func(r rune) bool { return r != '\n' && !unicode.IsPrint(r) }) || strings.ToValidUTF8(printed, "") != printed {
				t.Errorf("%s %s printed %q", command, mode, printed)
			}
		}
	}
	equal(t, f.letters(f.run(0, "list", "--json"))[0].Message, controls)
}

func TestReadingEndsOnAnEmptyOrEmptiedTopic(t *testing.T) {
	f := newFixture(t)
	equal(t, f.run(0, "stats").stdout, "0 dead letters in "+f.dlq+"\n")
	f.replay(counts{})
	contains(t, f.run(exitFailed, "show").stderr, "no letter to show")

	f.write(f.failure("Parse", 0), f.failure("Parse", 1))
	for before, want := range [][]int64{{0, 1}, {1}, nil} {
		var deleted kadm.Offsets
		deleted.AddOffset(f.dlq, 0, int64(before), -1)
		_, err := f.admin.DeleteRecords(t.Context(), deleted)
		f.check(err)
		equal(t, f.listed(), want)
	}
}

func TestOnlyCommittedLettersAreRead(t *testing.T) {
	f := newFixture(t)
	write := func(n int) func(kgo.TransactionEndTry) { return f.transact(f.record(f.failure("Parse", n), 0)) }
	write(0)(kgo.TryCommit)
	write(1)(kgo.TryAbort)
	equal(t, f.listed(), []int64{0})
	contains(t, f.run(exitFailed, "show", "0@1").stderr, "no committed record")

	// The last readable offset is now an aborted record, whose marker lies behind the open transaction.
	endAborted, endOpen := write(2), write(3)
	endAborted(kgo.TryAbort)
	f.write(f.failure("Parse", 4))
	o := f.run(0, "list", "--json")
	equal(t, len(f.letters(o)), 1)
	contains(t, o.stderr, "partition 0 has an open transaction")

	endOpen(kgo.TryCommit)
	equal(t, f.listed(), []int64{0, 3, 4})
}

func TestReadingEndsOnACompactedTopic(t *testing.T) {
	f := newFixture(t)
	f.dlq = f.createTopic("compacted", 1, "cleanup.policy=compact", "segment.ms=1", "min.cleanable.dirty.ratio=0")
	now := time.Now().Add(-time.Minute)
	for n, key := range []string{"a", "b", "b", "b", "c"} {
		l := f.failure("Parse", n)
		l.Source.Key = []byte(key)
		r := f.record(l, 0)
		r.Timestamp = now.Add(time.Duration(n) * time.Second) // Kafka rolls a segment by these.
		f.produce(r)
	}
	for len(f.listed()) > 3 {
		f.compact()
	}
	equal(t, f.listed(), []int64{0, 3, 4})
}
