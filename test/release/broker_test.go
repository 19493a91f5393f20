//go:build release

package release

import (
	"context"
	"os"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/kafka/embedded"
)

// hangLimit ends a wait that will never succeed. It is no measure of speed.
const hangLimit = 2 * time.Minute

// broker is the test's own access to Kafka.
type broker struct {
	t      *testing.T
	addr   string
	client *kgo.Client
	admin  *kadm.Client
}

func newBroker(t *testing.T) *broker {
	addr := os.Getenv("WEIR_TEST_KAFKA")
	if addr == "" {
		fake, err := embedded.Start(t.TempDir(), 0)
		check(t, err)
		t.Cleanup(fake.Close)
		addr = fake.Addr()
	}
	client, err := kgo.NewClient(kgo.SeedBrokers(addr), kgo.RecordPartitioner(kgo.ManualPartitioner()))
	check(t, err)
	t.Cleanup(client.Close)
	return &broker{t, addr, client, kadm.NewClient(client)}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (b *broker) createTopic(name string, partitions int32) string {
	b.t.Helper()
	_, err := b.admin.CreateTopic(b.t.Context(), partitions, -1, nil, name)
	check(b.t, err)
	return name
}

// ends returns the last stable offset of each partition that has had a record.
func (b *broker) ends(topic string) map[int32]int64 {
	b.t.Helper()
	ends := map[int32]int64{}
	// A broker that has just created a topic may not lead its partitions yet.
	await(b.t, func() error {
		listed, err := b.admin.ListCommittedOffsets(b.t.Context(), topic)
		if err != nil {
			return err
		}
		for partition, end := range listed[topic] {
			if end.Offset > 0 {
				ends[partition] = end.Offset
			}
		}
		return listed.Error()
	})
	return ends
}

// read returns all the committed records that a topic has now.
func (b *broker) read(topic string) []*kgo.Record {
	b.t.Helper()
	unread := b.ends(topic)
	// A partition's last offset is often a transaction's marker.
	client, err := kgo.NewClient(kgo.SeedBrokers(b.addr), kgo.ConsumeTopics(topic), kgo.FetchMaxWait(100*time.Millisecond),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords())
	check(b.t, err)
	defer client.Close()
	ctx, cancel := context.WithTimeout(b.t.Context(), hangLimit)
	defer cancel()

	var records []*kgo.Record
	for len(unread) > 0 {
		fetches := client.PollFetches(ctx)
		check(b.t, fetches.Err())
		for _, r := range fetches.Records() {
			if !r.Attrs.IsControl() {
				records = append(records, r)
			}
			if r.Offset+1 >= unread[r.Partition] {
				delete(unread, r.Partition)
			}
		}
	}
	return records
}

// await calls unmet until it returns nil, and fails with its last error if it never does.
func await(t *testing.T, unmet func() error) {
	t.Helper()
	deadline := time.Now().Add(hangLimit)
	for err := unmet(); err != nil; err = unmet() {
		if time.Now().After(deadline) {
			t.Fatalf("after %v: %v", hangLimit, err)
		}
		time.Sleep(250 * time.Millisecond)
	}
}
