package process

import (
	"context"
	"testing"
	"testing/synctest"
	"time"
)

func TestOneTransactionTakesTheEpochsThatComeTogether(t *testing.T) {
	for _, c := range []struct {
		name     string
		arrivals []time.Duration
		want     int
		takenAt  time.Duration
	}{
		{"all slots at once", []time.Duration{0, 0, 0}, 3, 0},
		{"the last slot within the linger", []time.Duration{0, 0, linger / 2}, 3, linger / 2},
		{"the last slot after it", []time.Duration{0, 0, 2 * linger}, 2, linger},
	} {
		synctest.Test(t, func(t *testing.T) {
			q, start := newCommitQueue(3, 0), time.Now()
			for _, after := range c.arrivals {
				time.AfterFunc(after, func() { q.epochs <- &epoch{} })
			}
			batch := q.take(t.Context(), func() int { return 3 })
			if at := time.Since(start); len(batch) != c.want || at != c.takenAt {
				t.Errorf("%s: %d epochs were taken after %v, want %d after %v", c.name, len(batch), at, c.want, c.takenAt)
			}
		})
	}
}

func TestDrainedSlotsAreCalledAGapAfterTheLastCommit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const gap = 5 * time.Millisecond
		q := newCommitQueue(1, gap)
		<-q.ready()
		q.epochs <- &epoch{}
		q.take(t.Context(), func() int { return 1 })
		time.Sleep(time.Second)
		if closed(q.ready()) {
			t.Error("the queue is ready during a commit")
		}
		committed := time.Now()
		q.done()
		<-q.ready()
		if waited := time.Since(committed); waited != gap {
			t.Errorf("the queue was ready %v after the commit, want %v", waited, gap)
		}
	})
}

func TestAnEmptyQueueEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if batch := newCommitQueue(1, 0).take(ctx, func() int { return 1 }); batch != nil {
		t.Errorf("got %v", batch)
	}
}
