package process

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/app/admin"
	"github.com/weirstream/weir/internal/kafka/conn"
	"github.com/weirstream/weir/internal/kafka/scan"
	"github.com/weirstream/weir/internal/status/monitor"
	"github.com/weirstream/weir/internal/wire"
)

const (
	bulletinInterval = time.Second
	// bulletinBytes is the most that a process writes in an interval, before compression. One with more to say speaks less often.
	bulletinBytes = 256 << 10
	// bulletinTimeout is how long a round may take, and lastWordTimeout the one at the run's end.
	bulletinTimeout, lastWordTimeout = 10 * time.Second, time.Second
	// refusalPause is how long a process waits before it asks again for what it was refused.
	refusalPause = time.Minute
)

// board exchanges bulletins with the application's other processes, through the status topic.
// It only informs people, so nothing that goes wrong here ends the run or holds a slot up.
type board struct {
	clients           clients
	replicationFactor int
	slots             int
	monitor           *monitor.Monitor
	log               *slog.Logger
	// ended is closed when the monitor has the run's end, which is the last thing to tell.
	ended <-chan struct{}
}

// keep runs until the last word has been said, or ctx ends.
func (b *board) keep(ctx context.Context) {
	for warned := false; ; {
		err := b.exchange(ctx)
		if closed(b.ended) {
			return
		}
		b.monitor.Sharing(err, time.Now())
		wait := bulletinInterval
		if refusal, ok := errors.AsType[*kerr.Error](err); ok && !refusal.Retriable && !conn.IsLoginFailure(err) {
			if !warned {
				b.log.Warn("the copies cannot tell each other how they are, so each status page will lack the others' slots; "+
					"give the runner's principal Create, Read and Write on the topic", "topic", admin.StatusTopic(b.clients.applicationID), "cause", err)
			}
			wait, warned = refusalPause, true
		}
		select {
		case <-b.ended:
			return
		case <-time.After(wait):
		}
	}
}

// exchange returns at its first error, since a new client is the one way to be rid of records whose fate is unknown.
func (b *board) exchange(ctx context.Context) error {
	topic := admin.StatusTopic(b.clients.applicationID)
	client, err := b.clients.open(
		kgo.DefaultProduceTopic(topic), kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.DisableIdempotentWrite(), kgo.RequiredAcks(kgo.LeaderAck()),
		kgo.FetchMaxBytes(1<<20),
	)
	if err != nil {
		return err
	}
	var reading sync.WaitGroup
	defer reading.Wait()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	b.clients.closeWith(ctx, client)

	lookUp, done := context.WithTimeout(ctx, lookupTimeout)
	defer done()
	recent, err := admin.EnsureStatusTopic(lookUp, client, b.clients.applicationID, b.replicationFactor, b.slots)
	if err != nil {
		return err
	}
	b.monitor.Sharing(nil, time.Now())
	if b.monitor.Watched() {
		reading.Go(func() {
			cancel(guarded("the reading of bulletins", func() error { return b.listen(ctx, client, topic, recent) }))
		})
	}
	for {
		last := closed(b.ended)
		next, err := b.tell(ctx, client)
		if err != nil || last {
			return cmp.Or(context.Cause(ctx), err)
		}
		select {
		case <-b.ended:
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(next):
		}
	}
}

// tell writes one round, and returns how long to wait before the next.
func (b *board) tell(ctx context.Context, client *kgo.Client) (next time.Duration, err error) {
	var records []*kgo.Record
	size := 0
	for _, news := range b.monitor.TakeNews() {
		r := kgo.SliceRecord(news.Encode())
		records, size = append(records, r), size+len(r.Value)
	}
	next = max(bulletinInterval, bulletinInterval*time.Duration(size)/bulletinBytes)
	records = append(records, kgo.SliceRecord(b.monitor.OwnNews(next).Encode()))

	outcomes := make(chan error, len(records))
	for _, r := range records {
		client.TryProduce(ctx, r, func(_ *kgo.Record, err error) { outcomes <- err })
	}
	timeout := time.After(bulletinTimeout)
	for range records {
		select {
		case err := <-outcomes:
			// One that is too large costs only its own news.
			if err != nil && !errors.Is(err, kerr.MessageTooLarge) {
				return 0, conn.TopicError("writing to", admin.StatusTopic(b.clients.applicationID), err)
			}
		case <-timeout:
			return 0, fmt.Errorf("writing to topic %s has taken more than %v", admin.StatusTopic(b.clients.applicationID), bulletinTimeout)
		case <-ctx.Done():
			return 0, ctx.Err()
		}
	}
	return next, nil
}

// listen reads the recent bulletins and all later ones. It goes by its own clock for those, so that clocks need not agree.
func (b *board) listen(ctx context.Context, client *kgo.Client, topic string, recent scan.Span) error {
	client.AddConsumePartitions(map[string]map[int32]kgo.Offset{topic: {0: kgo.NewOffset().At(recent.Start)}})
	for {
		fetches := client.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			return conn.TopicError("reading", topic, err)
		}
		for _, r := range fetches.Records() {
			at := time.Now()
			if r.Offset < recent.End && r.Timestamp.Before(at) {
				at = r.Timestamp
			}
			if bulletin, ok := wire.ParseBulletin(r.Value); ok {
				b.monitor.Hear(bulletin, at)
			}
		}
	}
}
