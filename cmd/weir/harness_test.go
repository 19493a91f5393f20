package main

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/kafka/conn"
	"github.com/weirstream/weir/internal/kafka/scan"
	"github.com/weirstream/weir/internal/kafka/spec"
	"github.com/weirstream/weir/internal/letters/format"
	"github.com/weirstream/weir/internal/letters/replay"
)

var noon = time.Date(2024, 3, 1, 12, 0, 0, 0, time.UTC)

// fixture is a broker with a source topic of three partitions and a dead-letter topic of two.
type fixture struct {
	*testing.T
	addr, prefix        string
	compact             func()
	client              *kgo.Client
	admin               *kadm.Client
	source, dlq, ledger string
}

func newFixture(t *testing.T) *fixture {
	f := &fixture{T: t, prefix: "cli-" + rand.Text()[:8] + "-"}
	f.addr, f.compact = findBroker(t)
	f.client = f.connect()
	f.admin = kadm.NewClient(f.client)
	f.source, f.dlq = f.createTopic("orders", 3), f.createTopic("dlq", 2)
	f.ledger = replay.LedgerTopic(f.dlq)
	f.deleteLater(f.ledger)
	return f
}

func (f *fixture) check(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) connect(options ...kgo.Opt) *kgo.Client {
	client, err := kgo.NewClient(append(options, kgo.SeedBrokers(f.addr),
		kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.MetadataMinAge(50*time.Millisecond))...)
	f.check(err)
	f.Cleanup(client.Close)
	return client
}

// createTopic takes settings as name=value.
func (f *fixture) createTopic(name string, partitions int32, settings ...string) string {
	name = f.prefix + name
	configs := map[string]*string{}
	for _, setting := range settings {
		key, value, _ := strings.Cut(setting, "=")
		configs[key] = &value
	}
	_, err := f.admin.CreateTopic(f.Context(), partitions, 1, configs, name)
	f.check(err)
	f.deleteLater(name)
	_, err = scan.Await(f.Context(), f.client, name)
	f.check(err)
	return name
}

func (f *fixture) deleteLater(topic string) {
	f.Cleanup(func() { _, _ = f.admin.DeleteTopics(context.Background(), topic) })
}

func (f *fixture) exists(topic string) bool {
	_, err := scan.Open(f.Context(), f.client, topic)
	return err == nil
}

func (f *fixture) produce(records ...*kgo.Record) {
	f.Helper()
	f.check(f.client.ProduceSync(f.Context(), records...).FirstErr())
}

// failure is the letter for order n, which was at offset n of partition n mod 3.
func (f *fixture) failure(step string, n int) format.Letter {
	return format.Letter{
		Step: step, ErrorType: "*main." + step + "Error", Message: fmt.Sprint("order ", n, " is wrong"),
		Input: fmt.Sprint("input ", n), Time: noon.Add(time.Duration(n) * time.Minute),
		Source: &spec.Record{
			Topic: f.source, Partition: int32(n % 3), Offset: int64(n), Timestamp: noon.UnixMilli(),
			Key: fmt.Append(nil, "key-", n), Value: fmt.Append(nil, "order-", n),
		},
	}
}

func (f *fixture) record(l format.Letter, partition int32) *kgo.Record {
	encoded, err := l.Record(1 << 20)
	f.check(err)
	record := conn.ToKgo(encoded, f.dlq)
	record.Partition = partition
	return record
}

// write puts letters in partition 0 of the dead-letter topic.
func (f *fixture) write(letters ...format.Letter) {
	var records []*kgo.Record
	for _, l := range letters {
		records = append(records, f.record(l, 0))
	}
	f.produce(records...)
}

// committed reads a topic with an ordinary consumer, not with the code under test,
// up to a record that it first appends to each partition.
func (f *fixture) committed(topic string) (records []*kgo.Record) {
	f.Helper()
	described, err := conn.DescribeTopic(f.Context(), f.client, topic)
	f.check(err)
	const endKey = "end of the test's read"
	mark := rand.Text()
	for p := range described.Partitions {
		f.produce(&kgo.Record{Topic: topic, Partition: int32(p), Key: []byte(endKey), Value: []byte(mark)})
	}
	consumer := f.connect(kgo.ConsumeTopics(topic), kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.FetchMaxWait(100*time.Millisecond))
	ctx, cancel := context.WithTimeout(f.Context(), 2*time.Minute)
	defer cancel()
	for open := described.Partitions; open > 0; {
		fetches := consumer.PollFetches(ctx)
		f.check(fetches.Err())
		for r := range fetches.RecordsAll() {
			if string(r.Key) != endKey {
				records = append(records, r)
			} else if string(r.Value) == mark {
				open--
			}
		}
	}
	return records
}

// wantOrders checks that the topic has these orders, each once, and nothing else.
func (f *fixture) wantOrders(topic string, orders ...int) {
	f.Helper()
	surplus := map[string]int{}
	for _, r := range f.committed(topic) {
		surplus[string(r.Value)]++
	}
	for _, n := range orders {
		surplus[fmt.Sprint("order-", n)]--
	}
	for value, n := range surplus {
		if n != 0 {
			f.Fatalf("topic %s has %+d of %q", topic, n, value)
		}
	}
}

type outcome struct {
	status         int
	stdout, stderr string
}

func weir(ctx context.Context, args ...string) outcome {
	var stdout, stderr strings.Builder
	status := newApp(&stdout, &stderr).main(ctx, args)
	return outcome{status, stdout.String(), stderr.String()}
}

func (f *fixture) args(command string, more ...string) []string {
	return append([]string{"dlq", command, "--bootstrap-servers", f.addr, "--topic", f.dlq}, more...)
}

// run runs a dlq command, which must end with the given status.
func (f *fixture) run(status int, command string, more ...string) outcome {
	f.Helper()
	o := weir(f.Context(), f.args(command, more...)...)
	if o.status != status {
		f.Fatalf("%s %q gave status %d, want %d\n%s%s", command, more, o.status, status, o.stdout, o.stderr)
	}
	return o
}

// counts is what a replay says of its letters.
type counts struct{ Replayed, Already, Same, Refused int64 }

func (f *fixture) replay(want counts, more ...string) replayReport {
	f.Helper()
	status := 0
	if want.Refused > 0 {
		status = exitRefused
	}
	var r replayReport
	f.check(json.Unmarshal([]byte(f.run(status, "replay", append(more, "--json")...).stdout), &r))
	equal(f.T, counts{r.Replayed, r.AlreadyReplayed, r.SameOrigin, r.Refused}, want)
	equal(f.T, r.Matched, want.Replayed+want.Already+want.Same+want.Refused)
	return r
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("(-want +got):\n%s", diff)
	}
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Fatalf("%q is not in:\n%s", part, text)
		}
	}
}
