package harness

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/app/admin"
	"github.com/weirstream/weir/internal/kafka/embedded"
)

// Broker is the test's own access to the Kafka that a job runs on.
type Broker struct {
	t      *testing.T
	Addr   string
	Client *kgo.Client
	Admin  *kadm.Client
	// Fake is nil on Apache Kafka. Tests that use it belong in a file tagged !kafka.
	Fake *embedded.Broker
}

func newBroker(t *testing.T, dir string) *Broker {
	b := &Broker{t: t}
	b.Addr, b.Fake = findBroker(t, dir)
	client, err := kgo.NewClient(kgo.SeedBrokers(b.Addr), kgo.RecordPartitioner(kgo.ManualPartitioner()))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(client.Close)
	b.Client, b.Admin = client, kadm.NewClient(client)
	return b
}

// Topics lists the topics of an application.
func (b *Broker) Topics(applicationID string) []string {
	b.t.Helper()
	all, err := b.Admin.ListTopics(b.t.Context())
	if err != nil {
		b.t.Fatalf("listing topics: %v", err)
	}
	return slices.DeleteFunc(all.Names(), func(name string) bool { return !strings.HasPrefix(name, applicationID) })
}

// LastingTopics is Topics without the status topic, which a short run may or may not have had the time to create.
func (b *Broker) LastingTopics(applicationID string) []string {
	b.t.Helper()
	return slices.DeleteFunc(b.Topics(applicationID), func(name string) bool { return name == admin.StatusTopic(applicationID) })
}

// AwaitCommitted waits for a committed record of the topic that matches. It may be called from a DoFn.
func (b *Broker) AwaitCommitted(topic string, matches func(*kgo.Record) bool) {
	client, err := kgo.NewClient(kgo.SeedBrokers(b.Addr), kgo.ConsumeTopics(topic), kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.FetchMaxBytes(1<<20))
	if err != nil {
		b.t.Error(err)
		return
	}
	defer client.Close()
	ctx, cancel := context.WithTimeout(b.t.Context(), HangLimit)
	defer cancel()
	for !slices.ContainsFunc(client.PollFetches(ctx).Records(), matches) {
		if ctx.Err() != nil {
			b.t.Errorf("%v for a record in %s", ErrHung, topic)
			return
		}
	}
}

// forget keeps a shared node from filling up with the topics of past tests.
func (b *Broker) forget(applicationID string) {
	if b.Fake != nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), HangLimit)
	defer cancel()
	all, _ := b.Admin.ListTopics(ctx) // A failure shows in the deletion.
	if _, err := b.Admin.DeleteTopics(ctx, slices.DeleteFunc(all.Names(), func(name string) bool { return !strings.HasPrefix(name, applicationID) })...); err != nil {
		b.t.Errorf("deleting the topics of %s: %v", applicationID, err)
	}
}
