package scan

import (
	"errors"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/internal/kafka/embedded"
)

// log is a topic whose snapshot has offsets 0 to 2, with one more record after it.
type log struct {
	*Snapshot
	broker *embedded.Broker
	admin  *kadm.Client
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newLog(t *testing.T, policy string) log {
	broker, err := embedded.Start(t.TempDir(), 0)
	check(t, err)
	t.Cleanup(broker.Close)
	client, err := kgo.NewClient(kgo.SeedBrokers(broker.Addr()), kgo.DefaultProduceTopic("t"))
	check(t, err)
	t.Cleanup(client.Close)
	l := log{broker: broker, admin: kadm.NewClient(client)}
	_, err = l.admin.CreateTopic(t.Context(), 1, 1, map[string]*string{"cleanup.policy": &policy}, "t")
	check(t, err)
	topic, err := Await(t.Context(), client, "t")
	check(t, err)
	for _, key := range []string{"a", "b", "c", "later"} {
		if key == "later" {
			l.Snapshot, err = topic.Snapshot(t.Context(), 0)
			check(t, err)
		}
		check(t, client.ProduceSync(t.Context(), kgo.KeyStringRecord(key, "v")).FirstErr())
	}
	return l
}

// answerOnce answers the next fetch with no records.
func (l log) answerOnce(code int16) { l.answerOnceAsEndingAt(4, code) }

func (l log) answerOnceAsEndingAt(end int64, code int16) {
	l.broker.ControlKey(kmsg.Fetch.Int16(), func(req kmsg.Request) (kmsg.Response, error, bool) {
		resp := req.ResponseKind().(*kmsg.FetchResponse)
		resp.Topics = []kmsg.FetchResponseTopic{{Partitions: []kmsg.FetchResponseTopicPartition{{ErrorCode: code, HighWatermark: end, LastStableOffset: end}}}}
		return resp, nil, true
	})
}

func (l log) want(t *testing.T, wantErr error, want ...int64) {
	t.Helper()
	var got []int64
	var gotErr error
	for record, err := range l.Records(t.Context()) {
		gotErr = err
		if err == nil {
			got = append(got, record.Offset)
		}
	}
	if !slices.Equal(got, want) || !errors.Is(gotErr, wantErr) {
		t.Errorf("read %v and %v, want %v and %v", got, gotErr, want, wantErr)
	}
}

func TestRecordsAfterTheSnapshotAreNotRead(t *testing.T) {
	l := newLog(t, "delete")
	l.want(t, nil, 0, 1, 2)
	if done, total := l.Progress(); done != 3 || total != 3 {
		t.Errorf("progress is %d of %d", done, total)
	}
}

func TestAChangeOfLeaderIsRetried(t *testing.T) {
	l := newLog(t, "delete")
	l.answerOnce(kerr.NotLeaderForPartition.Code)
	l.want(t, nil, 0, 1, 2)
}

func TestAnEmptyAnswerIsTheEndOnlyOfACompactedTopic(t *testing.T) {
	for policy, want := range map[string][]int64{"delete": {0, 1, 2}, "compact": nil} {
		l := newLog(t, policy)
		l.answerOnce(0)
		l.want(t, nil, want...)
	}
}

func TestRecordsDeletedDuringTheReadAreAnError(t *testing.T) {
	l := newLog(t, "delete")
	var deleted kadm.Offsets
	deleted.AddOffset("t", 0, 2, -1)
	_, err := l.admin.DeleteRecords(t.Context(), deleted)
	check(t, err)
	l.want(t, kerr.OffsetOutOfRange)
}

func TestRecordsEndAfterTheLastCommittedOne(t *testing.T) {
	l := newLog(t, "delete")
	client, err := kgo.NewClient(kgo.SeedBrokers(l.broker.Addr()), kgo.DefaultProduceTopic("t"), kgo.TransactionalID("aborts"))
	check(t, err)
	defer client.Close()
	check(t, client.BeginTransaction())
	for range 20 {
		check(t, client.ProduceSync(t.Context(), kgo.KeyStringRecord("aborted", "v")).FirstErr())
	}
	check(t, client.EndTransaction(t.Context(), kgo.TryAbort))

	for span, want := range map[Span]int64{{0, 0}: 0, {0, 3}: 3, {0, 5}: 4, {0, 25}: 4, {3, 24}: 4, {6, 25}: 6} {
		if got, err := l.topic.RecordsEnd(t.Context(), 0, span); got != want || err != nil {
			t.Errorf("the records of %v end at %d (%v), want %d", span, got, err, want)
		}
	}
}

func TestRecordsDoNotEndWhereANewLeaderIsBehind(t *testing.T) {
	l := newLog(t, "delete")
	l.answerOnceAsEndingAt(2, 0)
	if got, err := l.topic.RecordsEnd(t.Context(), 0, Span{0, 4}); got != 4 || err != nil {
		t.Errorf("the records end at %d (%v), want 4", got, err)
	}
}
