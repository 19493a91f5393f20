package main

import (
	"context"
	"crypto/rand"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

// broker is a Kafka cluster as a test sees it.
type broker struct {
	t       *testing.T
	address string
	client  *kgo.Client
	admin   *kadm.Client
}

func connect(t *testing.T, address string) broker {
	client, err := kgo.NewClient(kgo.SeedBrokers(address))
	must(t, err)
	t.Cleanup(client.Close)
	return broker{t, address, client, kadm.NewClient(client)}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// topic creates a topic of three partitions, for the length of the test.
func (b broker) topic(name string) string {
	b.t.Helper()
	name += "-" + rand.Text()
	_, err := b.admin.CreateTopic(b.t.Context(), 3, 1, nil, name)
	must(b.t, err)
	b.deleteLater(name)
	return name
}

func (b broker) deleteLater(topics ...string) {
	b.t.Cleanup(func() { _, _ = b.admin.DeleteTopics(context.Background(), topics...) }) // some may never have been made
}

// application is one id of the example, with its topics.
type application struct {
	t                                *testing.T
	broker                           broker
	id, input, output, dead, revenue string
}

func (b broker) application(input string) application {
	b.t.Helper()
	id := "orders-" + rand.Text()
	b.deleteLater(id+"-shuffle", id+"-state")
	return application{b.t, b, id, input, b.topic("valid"), b.topic("dead"), b.topic("revenue")}
}

func (a application) flags(more ...string) []string {
	return append(more, "--weir_bootstrap_servers", a.broker.address, "--weir_application_id", a.id, "--weir_state_dir", a.t.TempDir(),
		"--input_topic", a.input, "--output_topic", a.output, "--dlq_topic", a.dead, "--revenue_topic", a.revenue)
}

// scan visits the committed records of a topic in which no transaction is open.
func (b broker) scan(topic string, visit func(*kgo.Record)) {
	b.t.Helper()
	ends, err := b.admin.ListEndOffsets(b.t.Context(), topic)
	must(b.t, err)
	must(b.t, ends.Error())
	last := map[int32]int64{}
	ends.Each(func(end kadm.ListedOffset) {
		if end.Offset > 0 {
			last[end.Partition] = end.Offset - 1
		}
	})
	consumer, err := kgo.NewClient(kgo.SeedBrokers(b.address), kgo.ConsumeTopics(topic),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords())
	must(b.t, err)
	defer consumer.Close()
	for len(last) > 0 {
		fetches := consumer.PollFetches(b.t.Context())
		must(b.t, fetches.Err())
		fetches.EachRecord(func(r *kgo.Record) {
			if !r.Attrs.IsControl() {
				visit(r)
			}
			if r.Offset >= last[r.Partition] {
				delete(last, r.Partition)
			}
		})
	}
}

// results reads the three topics into the form that the batch mode's files give.
func (a application) results(summary string) results {
	a.t.Helper()
	r := results{Counts: counts(summary)}
	a.broker.scan(a.output, func(order *kgo.Record) { r.Orders = append(r.Orders, string(order.Value)+"\n") })
	a.broker.scan(a.dead, func(letter *kgo.Record) {
		step := slices.IndexFunc(letter.Headers, func(h kgo.RecordHeader) bool { return h.Key == "__weir.errors.step" })
		r.Failures = append(r.Failures, string(letter.Headers[step].Value)+": "+string(letter.Value))
	})
	var rows []string
	a.broker.scan(a.revenue, func(row *kgo.Record) { rows = append(rows, string(row.Value)+"\n") })
	unquoted := strings.NewReplacer(`"`, "")
	slices.SortFunc(rows, func(a, b string) int { return strings.Compare(unquoted.Replace(a), unquoted.Replace(b)) })
	r.Revenue = "day,country,revenue\n" + strings.Join(rows, "")
	slices.Sort(r.Orders)
	slices.Sort(r.Failures)
	return r
}

func (a application) runToEnd(flags ...string) results {
	a.t.Helper()
	summary, stderr, err := command(a.t, a.flags(append(flags, "--stop_at_end")...)...)
	if err != nil {
		a.t.Fatalf("%v: %s", err, stderr)
	}
	return a.results(summary)
}
