package kafkaio_test

import (
	"context"
	"strings"
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/kafkaio"
)

// begin leaves a transaction open after one record.
func (tp *topic) begin(first *kgo.Record) (finish func(last *kgo.Record)) {
	client := tp.connect(kgo.TransactionalID(newName()))
	check(client.BeginTransaction())
	check(client.ProduceSync(tp.t.Context(), first).FirstErr())
	return func(last *kgo.Record) {
		check(client.ProduceSync(context.Background(), last).FirstErr())
		check(client.EndTransaction(context.Background(), kgo.TryCommit))
	}
}

func TestStopAtEndLeavesOutAllOfAnOpenTransaction(t *testing.T) {
	onEachRunner(t, func(t *testing.T, run job) {
		tp, out := newTopic(t, 1), new(sink)
		tp.produce(rec(0, 0, "before"))
		finish := tp.begin(rec(0, 0, "debit"))
		if err := run(t, config(t, brokers.plain), func(s beam.Scope) {
			out.collect(s, hooked(s, kafkaio.Read(s, plain(), tp.name, kafkaio.StopAtEnd()), func(r kafkaio.Record) {
				if string(r.Value) == "before" {
					finish(rec(0, 0, "credit"))
				}
			}))
		}); err != nil {
			t.Fatal(err)
		}
		wantValues(t, out, "before")
	})
}

func TestAReadThatStartsAtTheEndGetsAllOfAnOpenTransaction(t *testing.T) {
	for name, start := range map[string]kafkaio.ReadOption{"latest": kafkaio.StartAtLatest(), "a time too late": kafkaio.StartAt(at(1))} {
		t.Run(name, func(t *testing.T) {
			onEachRunner(t, func(t *testing.T, run job) {
				// Partitions 0 and 2 are in one slot, so a record of the one shows that the read has started in the other.
				tp, out, done := newTopic(t, 3), new(sink), make(chan error, 1)
				tp.produce(rec(2, 0, "before"))
				finish := tp.begin(rec(2, 0, "debit"))
				home := config(t, brokers.plain)
				go func() {
					done <- run(t, home, func(s beam.Scope) {
						out.collect(s, beam.ParDo(s, failAtStop, kafkaio.Read(s, plain(), tp.name, start)))
					})
				}()
				eventually(t, "the read's start", func() bool {
					tp.produce(rec(0, 0, ""))
					return len(out.all()) > 0
				})
				finish(rec(2, 0, "credit"))
				eventually(t, "the transaction", func() bool { return strings.Contains(out.values(), "credit") })
				tp.produce(rec(0, 0, "stop"))
				wantError(t, <-done, errStop.Error())
				if got := strings.TrimSpace(out.values()); got != "credit debit" {
					t.Errorf("read %q", got)
				}
			})
		})
	}
}
