package main

import (
	"testing"

	"github.com/weirstream/weir/internal/letters/format"
	"github.com/weirstream/weir/internal/letters/replay"
)

// The innermost causes in testdata/spring.
const (
	illegalState = "java.lang.IllegalStateException"
	badKey       = "java.lang.IllegalArgumentException"
	badValue     = "tools.jackson.core.exc.StreamReadException"

	badKeyMessage   = "in the key: Invalid UUID string: no UUID"
	badValueMessage = "Unrecognized token 'no': was expecting (JSON String, Number, Array, Object or token 'null', 'true' or 'false')"
)

func TestSpringKafkasLettersAreListedAndCountedByTheirInnermostCause(t *testing.T) {
	f := newFixture(t)
	origins := f.writeRecording("spring", "orders", "orders-dlt")
	thrown := diagnosis{"billing", illegalState, "no customer", 0}
	equal(t, f.listRecorded(format.Spring, f.source, origins), map[int64]diagnosis{
		1: thrown,
		2: {"billing", "java.lang.ArithmeticException", "overflow", 0},
		3: {"billing", badValue, badValueMessage, 0},
		4: {"billing", badKey, badKeyMessage, 0},
		5: {"billing", badValue, badValueMessage, 0}, // Its key is bad too.
		6: thrown,
		7: thrown,
		8: thrown,
		9: {"billing", illegalState, "no customer", 1},
	})
	equal(t, f.countRecorded(), map[string]int64{
		"billing " + illegalState: 5, "billing " + badValue: 2, "billing " + badKey: 1, "billing java.lang.ArithmeticException": 1,
	})
	contains(t, f.run(0, "show", "1@0").stdout, "(spring-kafka)", f.source+"/1@1", "ListenerExecutionFailedException")
}

func TestSpringKafkasLettersAreReplayedWithTheBytesThatItWrote(t *testing.T) {
	f := newFixture(t)
	origins := f.writeRecording("spring", "orders", "orders-dlt")
	report := f.replay(counts{Replayed: 8, Refused: 1}, "--keep-timestamps", "--max-attempts", "1")
	equal(t, report.RefusedFor, map[replay.Reason]int64{replay.AttemptLimit: 1})
	f.replay(counts{Replayed: 1, Already: 8}, "--keep-timestamps")

	// Spring serialized this order again from its object. All the others are as they were in the source.
	equal(t, string(origins[8].Value), `{ "fault": "throws", "unknown": 1 }`)
	origins[8].Value = []byte(`{"fault":"throws"}`)
	f.wantReplayed(origins, append(f.firstReplays(origins, 1, 2, 3, 4, 5, 6, 7, 8), origins[9].asReplayed(2, f.source, 1)))
}

func TestTheLetterOfASpringBatchListenerNamesWhatItsRecordThrew(t *testing.T) {
	f := newFixture(t)
	origins := f.writeRecording("spring", "batch", "batch-dlt")
	equal(t, f.listRecorded(format.Spring, f.source, origins), map[int64]diagnosis{1: {"batches", illegalState, "no customer", 0}})
}

func TestASecondLetterOfSpringKafkaHasTheLastFailureAndTheFirstOrigin(t *testing.T) {
	// For "kept", Spring was told to add no second origin, and so no second group, and to keep the first failure.
	for topic, group := range map[string]string{"twice": "repair", "kept": "billing"} {
		t.Run(topic, func(t *testing.T) {
			f := newFixture(t)
			origins := f.writeRecording("spring", topic, topic+"-dlt", topic+"-dlt-dlt")
			last := diagnosis{group, "java.lang.UnsupportedOperationException", "beyond repair", 0}
			equal(t, f.listRecorded(format.Spring, f.source, origins), map[int64]diagnosis{0: last, 1: last})
			f.replay(counts{Replayed: 2}, "--keep-timestamps")
			f.wantReplayed(origins, f.firstReplays(origins, 0, 1))
		})
	}
}

func TestALetterFromSpringsRetryTopicsGoesBackToTheMainTopicWithoutItsAttempts(t *testing.T) {
	f := newFixture(t)
	origins := f.writeRecording("spring", "retried", "retried-dlt")
	equal(t, f.listRecorded(format.Spring, f.source, origins), map[int64]diagnosis{
		0: {"shipping", illegalState, "no customer", 0},
		1: {"shipping", badValue, badValueMessage, 0},
		2: {"shipping", badKey, badKeyMessage, 0},
		3: {"shipping", illegalState, "no customer", 1},
	})
	f.replay(counts{Replayed: 4}, "--keep-timestamps")
	f.wantReplayed(origins, append(f.firstReplays(origins, 0, 1, 2), origins[3].asReplayed(2, f.source, 0)))
}
