package main

import (
	"context"
	"fmt"
	"log"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/test/faults/check"
)

// watcher follows the committed output as it comes, to tell the driver how far the pipeline is. It judges nothing.
type watcher struct {
	mu sync.Mutex
	// latest is the highest id of each lane, and arrived is when it came.
	latest  [lanes]int64
	arrived [lanes]time.Time
	gap     time.Duration
	// closed is the start of the latest window with a sum.
	closed int64
	// letters has the ids of the dead letters.
	letters map[int64]bool
}

func watch(ctx context.Context, brokers []string, app string) (*watcher, error) {
	w := &watcher{letters: map[int64]bool{}}
	note := func(r *kgo.Record) { w.note(strings.TrimPrefix(r.Topic, app+"-"), string(r.Key)) }
	return w, follow(ctx, brokers, note, app+"-lines", app+"-sums", app+"-dead")
}

// follow visits the topics' committed records in the background, until ctx ends.
func follow(ctx context.Context, brokers []string, visit func(*kgo.Record), topics ...string) error {
	reader, err := check.NewReader(brokers, topics...)
	if err != nil {
		return err
	}
	go func() {
		defer reader.Close()
		for ctx.Err() == nil {
			if err := reader.Poll(ctx, visit); err != nil && ctx.Err() == nil {
				log.Printf("watching the output: %v", err)
			}
		}
	}()
	return nil
}

func (w *watcher) note(output, key string) {
	var n int64
	_, _ = fmt.Sscan(key, &n) // The checker reports a key that is no number.
	w.mu.Lock()
	defer w.mu.Unlock()
	switch output {
	case "sums":
		w.closed = max(w.closed, n)
	case "dead":
		w.letters[n] = true
	default:
		lane, now := n%lanes, time.Now()
		w.gap = max(w.gap, now.Sub(w.arrived[lane]))
		w.latest[lane], w.arrived[lane] = max(w.latest[lane], n), now
	}
}

func (w *watcher) hasLetter(id int64) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.letters[id]
}

// filesReached is reached for the lanes that are files.
func (w *watcher) filesReached(id int64) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Min(w.latest[inputPartitions:]) >= id
}

// reached reports whether every lane has put out the event with this id or a later one.
func (w *watcher) reached(id int64) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Min(w.latest[:]) >= id
}

func (w *watcher) lastClosed() int64 {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.closed
}

// takeGap returns the longest time between two records of one lane since the last call.
func (w *watcher) takeGap() (gap time.Duration) {
	w.mu.Lock()
	defer w.mu.Unlock()
	gap, w.gap = w.gap, 0
	return gap
}
