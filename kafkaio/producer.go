package kafkaio

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/kafka/conn"
)

// producer is a client in use by one bundle. It keeps the records since the last flush, to send them again if their batch is refused.
type producer struct {
	client   *kgo.Client
	batching *conn.Batching
	// bundle is the bundle's context, and unwatch keeps the client open when that ends.
	bundle  context.Context
	unwatch func() bool

	// sender is nil while there are no records.
	sender  *conn.Sender
	records []*kgo.Record
	// unflushed is the size of the records.
	unflushed int

	mu     sync.Mutex
	failed map[*kgo.Record]bool
}

type topicPartition struct {
	topic     string
	partition int32
}

func newProducer(bundle context.Context, client *kgo.Client, batching *conn.Batching) *producer {
	// A bundle that another step fails is never finished.
	return &producer{client: client, batching: batching, bundle: bundle, unwatch: context.AfterFunc(bundle, client.Close), failed: map[*kgo.Record]bool{}}
}

func (p *producer) send(r *kgo.Record) {
	if p.sender == nil {
		p.sender = p.batching.NewSender(p.bundle, p.client, p.wait, p.answered)
	}
	p.records = append(p.records, r)
	p.sender.Send(r)
}

func (p *producer) answered(r *kgo.Record, err error) {
	if err != nil {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.failed[r] = true
	}
}

// wait has its own time-out, because franz-go's delivery time-out counts from a
// record's timestamp, and so fails an old record at once.
func (p *producer) wait() error {
	ctx, cancel := context.WithTimeoutCause(p.bundle, outageTimeout, fmt.Errorf("a broker has been unreachable or unready for %v", outageTimeout))
	defer cancel()
	if p.client.Flush(ctx) != nil {
		return context.Cause(ctx)
	}
	return nil
}

// finish waits for the brokers. With conn.ErrResend or a failed login it returns the records to send again: for each partition, all
// from its first failure on. A record that has overtaken that failure is thus repeated, and its key ends on the right value.
func (p *producer) finish(ctx context.Context) (unwritten []*kgo.Record, err error) {
	if p.sender == nil {
		return nil, nil
	}
	if err = p.sender.Finish(ctx); errors.Is(err, conn.ErrResend) || conn.IsLoginFailure(err) {
		broken := map[topicPartition]bool{}
		for _, r := range p.records {
			if in := (topicPartition{r.Topic, r.Partition}); p.failed[r] || broken[in] {
				broken[in], unwritten = true, append(unwritten, r)
			}
		}
	}
	clear(p.records)
	p.sender, p.records, p.unflushed = nil, p.records[:0], 0
	return unwritten, err
}
