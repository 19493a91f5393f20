package main

import (
	"bytes"
	"fmt"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/internal/kafka/conn"
	"github.com/weirstream/weir/internal/kafka/spec"
	"github.com/weirstream/weir/internal/letters/format"
	"github.com/weirstream/weir/internal/letters/replay"
)

func TestOtherFiltersMissNothing(t *testing.T) {
	f := newFixture(t)
	f.write(f.failure("Parse", 0), f.failure("Enrich", 1), f.failure("Parse", 2), f.failure("Enrich", 3), f.failure("Price", 4))
	f.replay(counts{Replayed: 2}, "--step", "Enrich")
	f.wantOrders(f.source, 1, 3)
	f.replay(counts{Replayed: 1, Already: 1}, "0@2", "0@3")
	f.wantOrders(f.source, 1, 2, 3)
	f.replay(counts{Replayed: 2, Already: 3})
	f.wantOrders(f.source, 0, 1, 2, 3, 4)
}

func TestSeveralFailuresOfOneOriginReplayItOnce(t *testing.T) {
	f := newFixture(t)
	f.write(f.failure("Enrich", 7), f.failure("Price", 7))
	f.produce(f.record(f.failure("Enrich", 7), 1))
	f.replay(counts{Replayed: 1, Same: 1}, "--step", "Enrich")
	f.replay(counts{Already: 1}, "--step", "Price")
	f.wantOrders(f.source, 7)
}

func TestADryRunChangesNothing(t *testing.T) {
	f := newFixture(t)
	f.write(f.failure("Parse", 0), f.failure("Enrich", 1), f.failure("Price", 1))
	contains(t, f.run(0, "replay", "--dry-run").stdout, "2  would be replayed to "+f.source)
	equal(t, f.exists(f.ledger), false)
	f.wantOrders(f.source)

	f.replay(counts{Replayed: 1}, "--step", "Parse")
	f.replay(counts{Replayed: 1, Already: 1, Same: 1}, "--dry-run")
	f.wantOrders(f.source, 0)
}

func TestAReplayedRecordIsItsOriginInItsOwnPartition(t *testing.T) {
	f := newFixture(t)
	l := f.failure("Parse", 5)
	l.Source.Key, l.Source.Value = []byte{}, nil
	l.Source.Headers = []spec.Header{{Key: "h", Value: []byte{0xff, 0}}, {Key: "h"}, {Key: "h", Value: []byte{}}}
	f.write(l)
	before := time.Now().Truncate(time.Millisecond)
	f.replay(counts{Replayed: 1})

	records := f.committed(f.source)
	equal(t, len(records), 1)
	var got spec.Record
	conn.FromKgo(records[0], &got)
	equal(t, got.Partition, 2)
	equal(t, [][]byte{got.Key, got.Value}, [][]byte{{}, nil})
	equal(t, got.Headers[:3], l.Source.Headers)
	equal(t, records[0].Timestamp.Before(before), false)
}

func TestAnotherTopicIsPartitionedByKeyAsInJava(t *testing.T) {
	f := newFixture(t)
	to := f.createTopic("retry", 7, "retention.ms=-1")
	// The hashes are those that Kafka's Utils.murmur2 gives.
	want := map[string]int32{"": 2}
	letters := []format.Letter{f.failure("Parse", 2)}
	letters[0].Source.Key = nil
	for key, hash := range map[string]int32{"21": -973932308, "foobar": -790332482, "abc": 479470107} {
		l := f.failure("Parse", 10+len(letters))
		l.Source.Key, want[key] = []byte(key), hash&0x7fffffff%7
		letters = append(letters, l)
	}
	f.write(letters...)
	equal(t, f.replay(counts{Replayed: 4}, "--to", to, "--keep-timestamps").ReplayedTo, map[string]int64{to: 4})

	got := map[string]int32{}
	for _, r := range f.committed(to) {
		got[string(r.Key)] = r.Partition
		equal(t, r.Timestamp, noon)
	}
	equal(t, got, want)
	f.wantOrders(f.source)
}

func TestARecordThatKeepsFailingStopsAtTheLimit(t *testing.T) {
	f := newFixture(t)
	l := f.failure("Parse", 900)
	for attempt := range int64(2) {
		f.write(l)
		f.replay(counts{Replayed: 1, Already: attempt}, "--max-attempts", "2")
		conn.FromKgo(f.committed(f.source)[attempt], l.Source)
	}
	f.write(l)
	equal(t, f.replay(counts{Already: 2, Refused: 1}, "--max-attempts", "2").RefusedFor, map[replay.Reason]int64{"attempt_limit": 1})
	f.replay(counts{Replayed: 1, Already: 2}, "--max-attempts", "3")
	f.wantOrders(f.source, 900, 900, 900)
}

func TestAMaskedOriginIsRefusedAndTheRestAreSent(t *testing.T) {
	f := newFixture(t)
	f.write(format.Letter{Step: "Parse", Origin: "card ****", HasOrigin: true}, f.failure("Parse", 1))
	o := f.run(exitRefused, "replay")
	contains(t, o.stderr, "refused 0@0: ", "dlq.KafkaOrigin")
	contains(t, o.stdout, "1  replayed to", "1  refused: the origin is masked")
	f.wantOrders(f.source, 1)
}

func TestALetterWithOnlyCoordinatesIsFetchedWhileItsOriginLasts(t *testing.T) {
	f := newFixture(t)
	var letters []format.Letter
	for n := range 3 {
		origin := &kgo.Record{Topic: f.source, Value: fmt.Append(nil, "order-", n)}
		f.produce(origin)
		letters = append(letters, format.Letter{Step: "Parse", Omitted: true, Source: &spec.Record{
			Topic: f.source, Offset: origin.Offset, Timestamp: origin.Timestamp.UnixMilli(),
		}})
	}
	letters[2].Source.Timestamp-- // as if the topic had been made anew
	var deleted kadm.Offsets
	deleted.AddOffset(f.source, 0, 1, -1)
	_, err := f.admin.DeleteRecords(t.Context(), deleted)
	f.check(err)
	f.write(letters...)

	equal(t, f.replay(counts{Replayed: 1, Refused: 2}).RefusedFor, map[replay.Reason]int64{"source_gone": 2})
	f.wantOrders(f.source, 1, 2, 1)
}

func TestARecordThatTheDestinationCannotTakeIsRefusedAlone(t *testing.T) {
	f := newFixture(t)
	to := f.createTopic("small", 1, "max.message.bytes=2000", "cleanup.policy=compact")
	large, keyless := f.failure("Parse", 100), f.failure("Parse", 101)
	large.Source.Value, keyless.Source.Key = bytes.Repeat([]byte("x"), 2000), nil
	f.write(large, keyless)
	var orders []int
	for n := range 40 { // Together they exceed the limit too.
		orders = append(orders, n)
		f.write(f.failure("Parse", n))
	}
	equal(t, f.replay(counts{Replayed: 40, Refused: 2}, "--to", to).RefusedFor, map[replay.Reason]int64{"too_large": 1, "key_required": 1})
	f.wantOrders(to, orders...)
	f.replay(counts{Replayed: 2, Already: 40})
}

func TestAMissingDestinationIsNotCreated(t *testing.T) {
	f := newFixture(t)
	missing := f.prefix + "missing"
	l := f.failure("Parse", 0)
	l.Source.Topic = missing
	f.write(l)
	contains(t, f.run(exitFailed, "replay", "--to", missing).stderr, missing, "does not exist")
	contains(t, f.run(exitFailed, "replay").stderr, missing, "does not exist")
	equal(t, f.exists(missing), false)
	f.replay(counts{Replayed: 1}, "--to", f.source)
}

func TestTheLedgerHasItsDocumentedFormat(t *testing.T) {
	f := newFixture(t)
	f.write(f.failure("Parse", 4))
	equal(t, f.run(0, "replay", "--json").stdout, fmt.Sprintf(
		`{"topic":%q,"ledger_topic":"%[1]s-replay-ledger","dry_run":false,"matched":1,"ended_otherwise":0,"unreadable":0,"changed":0,"refused":0,"refused_for":{},"replayed":1,"already_replayed":0,"same_origin":0,"replayed_to":{%q:1}}`+"\n",
		f.dlq, f.source))
	entries := f.committed(f.ledger)
	equal(t, len(entries), 1)
	equal(t, string(entries[0].Key), f.source+"/1@4")
	equal(t, string(entries[0].Value), fmt.Sprintf(`{"version":1,"letter":"%s/0@0","to":%q,"attempt":1}`, f.dlq, f.source))
}

func TestATombstoneOrAnotherLedgerAllowsAnotherReplay(t *testing.T) {
	f := newFixture(t)
	f.write(f.failure("Parse", 4))
	f.replay(counts{Replayed: 1})
	f.produce(&kgo.Record{Topic: f.ledger, Key: []byte(f.source + "/1@4")})
	f.replay(counts{Replayed: 1})
	f.deleteLater(f.prefix + "other")
	f.replay(counts{Replayed: 1}, "--ledger-topic", f.prefix+"other")
	f.wantOrders(f.source, 4, 4, 4)
}

func TestALedgerThatCannotBeTrustedStopsTheReplay(t *testing.T) {
	for _, c := range []struct{ policy, entry, want string }{
		{"delete", `{"version":1}`, "would forget"},
		{"compact,delete", `{"version":1}`, "would forget"},
		{"compact", `{"version":2}`, "format version 2"},
		{"compact", `{"version":3,"action":"resumed"}`, "format version 3"},
		{"compact", `order-1`, "not a ledger entry"},
	} {
		t.Run(c.want, func(t *testing.T) {
			f := newFixture(t)
			f.produce(&kgo.Record{Topic: f.createTopic("dlq-replay-ledger", 1, "cleanup.policy="+c.policy), Key: []byte("k"), Value: []byte(c.entry)})
			f.write(f.failure("Parse", 0))
			contains(t, f.run(exitFailed, "replay").stderr, c.want)
			f.wantOrders(f.source)
		})
	}
}

// endOnSecondLook ends a transaction once a client has asked for offsets often enough to have seen it open.
type endOnSecondLook struct {
	looks int
	end   func()
}

func (e *endOnSecondLook) OnBrokerRead(_ kgo.BrokerMetadata, key int16, _ int, _, _ time.Duration, _ error) {
	// The dead-letter topic takes three requests, and the ledger's high watermark and stable offset one each.
	if key == kmsg.ListOffsets.Int16() {
		e.looks++
		if e.looks == 6 {
			e.end()
		}
	}
}

func TestEntriesBehindAnOpenTransactionInTheLedgerCount(t *testing.T) {
	f := newFixture(t)
	f.write(f.failure("Parse", 4))
	f.createTopic("dlq-replay-ledger", 1, "cleanup.policy=compact")
	end := f.transact(&kgo.Record{Topic: f.ledger, Key: []byte("other"), Value: []byte(`{"version":1}`)})
	f.produce(&kgo.Record{Topic: f.ledger, Key: []byte(f.source + "/1@4"), Value: []byte(`{"version":1}`)})

	o := runHooked(t.Context(), &endOnSecondLook{end: func() { end(kgo.TryAbort) }}, f.args("replay"))
	contains(t, o.stdout, "1  already replayed")
	f.wantOrders(f.source)
}
