package conn

import (
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/internal/kafka/spec"
)

func startBroker(t *testing.T) (*kfake.Cluster, func(...kgo.Opt) *kgo.Client) {
	broker, err := kfake.NewCluster(kfake.NumBrokers(1))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(broker.Close)
	return broker, func(opts ...kgo.Opt) *kgo.Client {
		client, err := Connect(t.Context(), spec.Cluster{Servers: broker.ListenAddrs()}, opts...)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(client.Close)
		return client
	}
}

func TestBatchesShrinkUntilOnlyARecordThatIsTooLargeAloneIsRefused(t *testing.T) {
	const limit = 400
	for _, c := range []struct {
		name             string
		assumed, largest int
		refusal          string
		mostAttempts     int
	}{
		{"a limit below the client's least", limit, 250, "", 1},
		{"an unknown limit", defaultMaxMessageBytes, 250, "", 8},
		{"a limit that is higher than was thought", 150, 250, "", 1},
		{"a record over an unknown limit", defaultMaxMessageBytes, 1000, "a record of 1112 bytes is too large for the topic's max.message.bytes of 400", 8},
	} {
		t.Run(c.name, func(t *testing.T) {
			broker, connect := startBroker(t)
			if err := broker.CreateTopic("out", 1, map[string]string{"max.message.bytes": fmt.Sprint(limit)}); err != nil {
				t.Fatal(err)
			}
			var batching Batching
			batching.Add(Topic{Name: "out", MaxMessageBytes: c.assumed}, LargestBatch)
			attempts, written, err := 0, 0, ErrResend
			for ; errors.Is(err, ErrResend); attempts++ {
				client := connect(batching.Option())
				written = 0
				sender := batching.NewSender(t.Context(), client, func() error { return client.Flush(t.Context()) }, func(_ *kgo.Record, err error) {
					if err == nil {
						written++
					}
				})
				for i := range 100 {
					r := &kgo.Record{Topic: "out", Value: make([]byte, 20)}
					if i == 50 {
						r.Value = make([]byte, c.largest)
					}
					rand.Read(r.Value)
					sender.Send(r)
				}
				err = sender.Finish(t.Context())
			}
			if attempts > c.mostAttempts {
				t.Errorf("it took %d attempts", attempts)
			}
			if refusal, ok := errors.AsType[*Refusal](err); ok && c.refusal != "" {
				if text := refusal.Explain(WriteRemedies).Error(); !strings.Contains(text, c.refusal) || written != 50 {
					t.Errorf("after %d records: %s", written, text)
				}
			} else if err != nil || c.refusal != "" || written != 100 {
				t.Errorf("%d records were written: %v", written, err)
			}
		})
	}
}

func TestARefusalNamesTheRuleAndTheWayOut(t *testing.T) {
	now := time.Date(2024, 3, 1, 12, 0, 0, 0, time.UTC)
	hour := map[string]string{"message.timestamp.after.max.ms": "3600000", "message.timestamp.before.max.ms": "3600000"}
	for _, c := range []struct {
		answer   error
		record   kgo.Record
		settings map[string]string
		want     []string
	}{
		{kerr.InvalidRecord, kgo.Record{}, map[string]string{"cleanup.policy": "compact,delete"}, []string{"null key", "compacted", "give every record a key"}},
		{kerr.InvalidRecord, kgo.Record{}, nil, []string{"null key"}},
		{kerr.InvalidRecord, kgo.Record{}, map[string]string{"cleanup.policy": "delete"}, []string{"broker's log"}},
		{kerr.InvalidRecord, kgo.Record{Key: []byte{}}, nil, []string{"broker's log"}},
		{kerr.InvalidTimestamp, kgo.Record{Timestamp: now.Add(2 * time.Hour)}, hour, []string{"2024-03-01T14:00:00Z", "ahead of", "after.max.ms of 3600000", "clear the record's Timestamp"}},
		{kerr.InvalidTimestamp, kgo.Record{Timestamp: now.Add(-2 * time.Hour)}, hour, []string{"2024-03-01T10:00:00Z", "behind", "before.max.ms of 3600000"}},
		{kerr.InvalidTimestamp, kgo.Record{Timestamp: now.Add(2 * time.Hour)}, nil, []string{"from 2024-03-01T12:00:00Z to 2024-03-01T14:00:00Z", "after.max.ms"}},
		{kerr.RecordListTooLarge, kgo.Record{}, map[string]string{"segment.bytes": "1048576"}, []string{"segment.bytes of 1048576"}},
	} {
		// The record that breaks the rule is not the first of its batch.
		refusal := newRefusal(&kgo.Record{Key: []byte("k"), Timestamp: now}, c.answer)
		refusal.include(&c.record, c.answer)
		refusal.settings, refusal.now = c.settings, now
		err := refusal.Explain(WriteRemedies)
		for _, part := range c.want {
			if !strings.Contains(err.Error(), part) || !errors.Is(err, c.answer) {
				t.Errorf("the error lacks %q: %v", part, err)
			}
		}
	}
}

func TestCompactionLosesRecordsUnlessItWaitsAsLongAsRetention(t *testing.T) {
	for _, c := range []struct {
		policy, lag, retention string
		loses                  bool
	}{
		{"delete", "0", "1000", false},
		{"compact", "0", "1000", true},
		{"compact", "1000", "1000", true},
		{"compact", "9223372036854775807", "1000", false},
		{"compact,delete", "999", "1000", true},
		{"delete, compact", "1000", "1000", false},
		{"compact,delete", "1000", "-1", true},
		{"compact,delete", "", "", true},
	} {
		if got := CompactionLoses(map[string]string{"cleanup.policy": c.policy, "min.compaction.lag.ms": c.lag, "retention.ms": c.retention}); got != c.loses {
			t.Errorf("%+v: got %t", c, got)
		}
	}
}

func TestATopicThatABrokerDoesNotKnowYetIsWaitedFor(t *testing.T) {
	broker, connect := startBroker(t)
	// The topic appears at the third look, and its settings at the third look after that.
	looks := 0
	broker.ControlKey(int16(kmsg.Metadata), func(req kmsg.Request) (kmsg.Response, error, bool) {
		broker.KeepControl()
		if topics := req.(*kmsg.MetadataRequest).Topics; len(topics) == 1 && looks < 2 {
			looks++
			topics[0].Topic = new("absent")
		}
		return nil, nil, false
	})
	broker.ControlKey(int16(kmsg.DescribeConfigs), func(req kmsg.Request) (kmsg.Response, error, bool) {
		broker.KeepControl()
		if looks < 4 {
			looks++
			req.(*kmsg.DescribeConfigsRequest).Resources[0].ResourceName = "absent"
		}
		return nil, nil, false
	})
	if err := broker.CreateTopic("new", 2, map[string]string{"max.message.bytes": "5000"}); err != nil {
		t.Fatal(err)
	}
	if got, err := DescribeTopic(t.Context(), connect(), "new"); err != nil || got.Partitions != 2 || got.MaxMessageBytes != 5000 || looks != 4 {
		t.Errorf("got %+v and %v, after %d looks", got, err, looks)
	}
}
