package test

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/kafka/embedded"
)

// broker is the test's own access to the Kafka that a job runs on.
type broker struct {
	t      *testing.T
	addr   string
	client *kgo.Client
	admin  *kadm.Client
	// fake is nil on Apache Kafka. Tests that use it belong in a file tagged !kafka.
	fake *embedded.Broker
}

func newBroker(t *testing.T) *broker {
	b := &broker{t: t}
	b.addr, b.fake = findBroker(t)
	client, err := kgo.NewClient(kgo.SeedBrokers(b.addr), kgo.RecordPartitioner(kgo.ManualPartitioner()))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(client.Close)
	b.client, b.admin = client, kadm.NewClient(client)
	return b
}

func (j *job) shuffleTopic() string { return j.opts.ApplicationID + "-shuffle" }
func (j *job) stateTopic() string   { return j.opts.ApplicationID + "-state" }

func (b *broker) createTopic(name string, partitions int) {
	b.t.Helper()
	if _, err := b.admin.CreateTopic(b.t.Context(), int32(partitions), -1, nil, name); err != nil {
		b.t.Fatalf("creating %s: %v", name, err)
	}
}

// produce writes a record outside any transaction, and returns its offset.
func (b *broker) produce(topic string, partition int, key, value []byte) int64 {
	b.t.Helper()
	r, err := b.client.ProduceSync(b.t.Context(), &kgo.Record{Topic: topic, Partition: int32(partition), Key: key, Value: value}).First()
	if err != nil {
		b.t.Fatalf("writing to %s: %v", topic, err)
	}
	return r.Offset
}

// topics lists the topics of an application.
func (b *broker) topics(applicationID string) []string {
	b.t.Helper()
	all, err := b.admin.ListTopics(b.t.Context())
	if err != nil {
		b.t.Fatalf("listing topics: %v", err)
	}
	return slices.DeleteFunc(all.Names(), func(name string) bool { return !strings.HasPrefix(name, applicationID) })
}

// awaitCommitted waits for a committed record of the topic that matches. It may be called from a DoFn.
func (b *broker) awaitCommitted(topic string, matches func(*kgo.Record) bool) {
	client, err := kgo.NewClient(kgo.SeedBrokers(b.addr), kgo.ConsumeTopics(topic), kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.FetchMaxBytes(1<<20))
	if err != nil {
		b.t.Error(err)
		return
	}
	defer client.Close()
	ctx, cancel := context.WithTimeout(b.t.Context(), hangLimit)
	defer cancel()
	for !slices.ContainsFunc(client.PollFetches(ctx).Records(), matches) {
		if ctx.Err() != nil {
			b.t.Errorf("%v for a record in %s", errHung, topic)
			return
		}
	}
}

// forget keeps a shared node from filling up with the topics of past tests.
func (b *broker) forget(applicationID string) {
	if b.fake != nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), hangLimit)
	defer cancel()
	all, _ := b.admin.ListTopics(ctx) // A failure shows in the deletion.
	if _, err := b.admin.DeleteTopics(ctx, slices.DeleteFunc(all.Names(), func(name string) bool { return !strings.HasPrefix(name, applicationID) })...); err != nil {
		b.t.Errorf("deleting the topics of %s: %v", applicationID, err)
	}
}
