package process

import (
	"context"
	"sync"
	"time"

	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/internal/status/monitor"
)

// epoch is one slot's effects on their way to Kafka.
type epoch struct {
	engine.Epoch
	lease   *lease
	records *spool
	// These are for the monitor.
	place    monitor.Place
	failures monitor.Failures
	// committed gets the end of the slot's changelog once the epoch is in Kafka. After a failure it gets nothing.
	committed chan int64
}

// linger is how long a transaction waits for more epochs after its first, as a producer's batch waits for records.
const linger = time.Millisecond

// commitQueue takes epochs from the slots to the committer, and tells the slots that have run out of input when to cut theirs.
//
// They cut together, so that one transaction serves them all, and as late as
// they can, so that it takes all that has arrived. They also leave a gap after the
// last commit: a broker that is still writing its markers makes the next wait 20 ms.
type commitQueue struct {
	epochs   chan *epoch
	gap      time.Duration
	gapTimer *time.Timer

	mu      sync.Mutex
	isReady chan struct{}
}

func newCommitQueue(slots int, gap time.Duration) *commitQueue {
	q := &commitQueue{epochs: make(chan *epoch, slots), gap: gap, isReady: make(chan struct{})}
	q.gapTimer = time.AfterFunc(0, q.setReady)
	return q
}

func (q *commitQueue) put(ctx context.Context, e *epoch) error {
	select {
	case q.epochs <- e:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// ready is closed when an epoch would be committed at once.
func (q *commitQueue) ready() <-chan struct{} {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.isReady
}

func (q *commitQueue) setReady() {
	q.mu.Lock()
	defer q.mu.Unlock()
	if !closed(q.isReady) {
		close(q.isReady)
	}
}

// take waits for an epoch, and returns it with all that follow it closely, or nil if ctx ends. It lingers
// only while it has fewer epochs than the process has slots, which it asks after the wait, since they move.
// The queue is then not ready until the committer has called done, and the gap has passed.
func (q *commitQueue) take(ctx context.Context, slots func() int) (batch []*epoch) {
	select {
	case <-ctx.Done():
		return nil
	case first := <-q.epochs:
		batch = append(batch, first)
	}
	q.gapTimer.Stop()
	q.setReady()
	deadline, most := time.After(linger), slots()
	for lingering := true; lingering && len(batch) < most; {
		select {
		case e := <-q.epochs:
			batch = append(batch, e)
		case <-deadline:
			lingering = false
		}
	}
	q.mu.Lock()
	q.isReady = make(chan struct{})
	q.mu.Unlock()
	for len(q.epochs) > 0 {
		batch = append(batch, <-q.epochs)
	}
	return batch
}

// done says that the transaction of the last batch has ended.
func (q *commitQueue) done() { q.gapTimer.Reset(q.gap) }

// discard drops the epochs that no committer will take.
func (q *commitQueue) discard() {
	for len(q.epochs) > 0 {
		_ = (<-q.epochs).records.close() // The next start empties the directory.
	}
}
