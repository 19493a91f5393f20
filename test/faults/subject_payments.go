package main

import (
	"context"
	"encoding/json"
	"errors"
	"log"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/test/faults/check"
	"github.com/weirstream/weir/test/faults/payments"
)

// example is examples/payments, in the binary that a user would build.
type example struct {
	client *kgo.Client

	// mu is held until the brokers have all records of a batch, as the shop requires.
	mu   sync.Mutex
	shop *payments.Shop
	// streamed counts the orders and payments, and rows the records of the table.
	streamed, rows int
	closed         bool

	// now is the shop's time, and settled the latest minute that has a revenue. Both are in seconds.
	now, settled atomic.Int64
}

// kinds has none that needs a step or a timer that the example lacks. The numbers are small, because
// after a death a result takes many seconds to pass all the stages of a careful slot.
func (e *example) kinds() []kind {
	return []kind{
		{"kill -9", 1, 2, (*job).killAtRandom},
		{"SIGSTOP", 0, 1, (*job).pauseAtRandom},
		{"scaling 1, 3, 2, 1", 0, 1, (*job).rescale},
		{"deleted state directory", 0, 1, (*job).deleteState},
		{"customers changed with no copy up", 1, 1, e.changeCustomers},
		{"killed broker", 0, 1, outage{newWorkers: 1}.inject},
		{"killed broker behind a balancer", 0, 1, outage{newWorkers: 1, hangsUp: true}.inject},
		{"lost commit reply", 1, 3, (*job).loseReply},
		{"lost commit reply, then kill -9", 0, 1, (*job).loseReplyAndDie},
		{"lost commit reply, in silence", 0, 1, (*job).loseReplyInSilence},
		{"open transaction, then a restart", 0, 1, withStandbys(0, (*job).takeOverThenRestart)},
		{"open transaction, then its commit", 0, 1, withStandbys(0, (*job).takeOverThenCommit)},
		{"open transaction, then its time-out", 0, 1, withStandbys(0, (*job).takeOverThenTimeOut)},
		{"restore after compaction", 0, 1, (*job).compact},
		{"leader change", 0, 1, (*job).moveLeaders},
		{"cut connections", 0, 1, (*job).cutConnections},
		{"rescale", 0, 1, deploy{change: otherSlots}.inject},
		{"rescale with unread inboxes", 0, 2, (*job).rescaleWithBacklog},
		{"migration killed in its transaction", 0, 1, interruption{otherSlots, killInTransaction}.inject},
	}
}

func (e *example) prepare(ctx context.Context, j *job) (err error) {
	var outputs []string
	for _, name := range payments.Outputs {
		outputs = append(outputs, j.topic(name))
	}
	// The cleaner is at work on the table throughout.
	compacted := map[string]*string{"cleanup.policy": new("compact"), "segment.ms": new("3000"), "min.cleanable.dirty.ratio": new("0.01")}
	err = errors.Join(j.kafka.createTopics(ctx, 1, nil, outputs...),
		j.kafka.createTopics(ctx, payments.CustomerPartitions, compacted, j.topic("customers")),
		j.kafka.createTopics(ctx, payments.OrderPartitions, nil, j.topic("orders")),
		j.kafka.createTopics(ctx, payments.PaymentPartitions, nil, j.topic("payments")))
	if err != nil {
		return err
	}
	e.client, err = j.kafka.newClient(kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.MaxBufferedRecords(1<<20), kgo.UnknownTopicRetries(-1))
	if err != nil {
		return err
	}
	e.shop = payments.NewShop(j.topic(""), j.seed)
	if err := e.write(ctx, e.shop.ChangeCustomers); err != nil {
		return err
	}
	go func() {
		for ticks := time.Tick(tick); ctx.Err() == nil; <-ticks {
			if err := e.write(ctx, e.shop.Next); err != nil {
				j.fail(err)
			}
		}
	}()
	return follow(ctx, j.kafka.brokers, e.noteRevenue, j.topic("revenue"))
}

func (e *example) write(ctx context.Context, next func() []*kgo.Record) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.closed {
		return nil
	}
	batch := next()
	e.now.Store(e.shop.Now().Unix())
	for _, r := range batch {
		if e.shop.IsRow(r) {
			e.rows++
		} else {
			e.streamed++
		}
	}
	return e.client.ProduceSync(ctx, batch...).FirstErr()
}

func (e *example) noteRevenue(r *kgo.Record) {
	var revenue struct{ Minute time.Time }
	_ = json.Unmarshal(r.Value, &revenue) // The checker reports a value that is wrong.
	e.settled.Store(max(e.settled.Load(), revenue.Minute.Unix()))
}

// args spaces the commits, which would otherwise keep three brokers on a small machine busy all the time.
func (*example) args(j *job) []string {
	return []string{"--topic_prefix=" + j.topic(""), "--weir_commit_gap=100ms"}
}

// progress looks at the revenue, since a minute closes only when every slot has got past it.
func (e *example) progress() func() bool {
	now := e.now.Load()
	return func() bool { return e.settled.Load() > now }
}

// resume has nothing to do: no fault stops this input.
func (*example) resume() {}

func (e *example) finish(ctx context.Context, j *job) (check.Expectation, int, error) {
	defer e.client.Close()
	err := e.write(ctx, func() []*kgo.Record {
		e.closed = true
		return e.shop.Close()
	})
	if err != nil {
		return check.Expectation{}, 0, err
	}
	input, err := payments.ReadInput(ctx, j.kafka.brokers, j.topic(""))
	if err != nil {
		return check.Expectation{}, 0, err
	}
	log.Printf("the cleaner has left %d of the table's %d records", len(input.Customers), e.rows)
	expected, err := payments.Expect(j.topic(""), input)
	return expected, e.streamed, err
}

// changeCustomers adds, moves and deletes customers while no worker runs, and has their orders wait in
// the topic. Then it starts the workers, together or one after the other, and each with its state or without.
func (e *example) changeCustomers(j *job, ctx context.Context) error {
	err := j.endAll(ctx, []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL}[j.random.IntN(2)])
	if err == nil {
		err = e.write(ctx, e.shop.ChangeCustomers)
	}
	if err == nil {
		err = e.write(ctx, e.shop.Next)
	}
	for _, name := range []string{"a", "b"} {
		if err == nil && j.random.IntN(3) == 0 {
			err = os.RemoveAll(j.stateDir(name))
		}
		if err == nil {
			_, err = j.startAs(name)
		}
		if err == nil && j.random.IntN(2) == 0 {
			err = j.sleepUpTo(ctx, sessionTimeout)
		}
	}
	return err
}
