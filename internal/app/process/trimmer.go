package process

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/weirstream/weir/internal/state"
)

const (
	trimInterval = 2 * time.Second
	// trimTimeout bounds the retries of one deletion, since a broker may hang up on a request that it does not know.
	trimTimeout = 5 * time.Second
	// mostTrimFailures is how many deletions in a row may fail, for a cause that could pass, before that is worth a warning.
	mostTrimFailures = 3
)

// trimmer deletes the inbox records whose consumption is committed, which keeps the shuffle topic small.
type trimmer struct {
	client *kgo.Client
	topic  string
	log    *slog.Logger
	// failures counts the deletions in a row that have failed.
	failures int
	warned   bool

	mu        sync.Mutex
	positions map[int]int64
}

func newTrimmer(client *kgo.Client, topic string, log *slog.Logger) *trimmer {
	return &trimmer{client: client, topic: topic, log: log, positions: map[int]int64{}}
}

func (t *trimmer) consumed(slot int, position int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.positions[slot] = position
}

func (t *trimmer) trim(ctx context.Context) {
	t.mu.Lock()
	positions := maps.Clone(t.positions)
	t.mu.Unlock()
	if len(positions) == 0 {
		return
	}
	err := t.deleteBefore(ctx, positions)
	if err == nil {
		t.trimmed(positions)
		return
	}
	if ctx.Err() != nil {
		return
	}
	t.failures++
	answer, answered := errors.AsType[*kerr.Error](err)
	hopeless := errors.Is(err, errNoDeleteRecords) || answered && !answer.Retriable
	if !t.warned && (hopeless || t.failures >= mostTrimFailures) {
		t.warned = true
		t.log.Warn("cannot delete consumed records, so the topic will keep growing; the broker must have DeleteRecords, and allow Delete on the topic",
			"topic", t.topic, "cause", err)
	}
}

// trimmed forgets positions only once they are deleted, so that a quiet stream is trimmed after a failure too.
func (t *trimmer) trimmed(positions map[int]int64) {
	if t.warned {
		t.log.Info("deleting consumed records again", "topic", t.topic)
	}
	t.failures, t.warned = 0, false
	t.mu.Lock()
	defer t.mu.Unlock()
	maps.DeleteFunc(t.positions, func(slot int, position int64) bool { return positions[slot] == position })
}

var errNoDeleteRecords = errors.New("the broker does not offer the request DeleteRecords")

func (t *trimmer) deleteBefore(ctx context.Context, positions map[int]int64) error {
	var offsets kadm.Offsets
	for slot, position := range positions {
		offsets.AddOffset(t.topic, int32(slot), position, -1)
	}
	bounded, cancel := context.WithTimeout(ctx, trimTimeout)
	defer cancel()
	resp, err := kadm.NewClient(t.client).DeleteRecords(bounded, offsets)
	if err != nil && t.brokerLacksDeleteRecords(bounded) {
		return errNoDeleteRecords
	} else if err = cmp.Or(err, resp.Error()); err != nil {
		return err
	}
	for slot, position := range positions {
		if deleted, ok := resp.Lookup(t.topic, int32(slot)); !ok || deleted.LowWatermark < position {
			return fmt.Errorf("the broker has kept the records of partition %d before offset %d", slot, position)
		}
	}
	return nil
}

// brokerLacksDeleteRecords asks, because franz-go's own error for that is not exported.
func (t *trimmer) brokerLacksDeleteRecords(ctx context.Context) bool {
	versions, err := kmsg.NewPtrApiVersionsRequest().RequestWith(ctx, t.client)
	return err == nil && versions.ErrorCode == 0 && !kversion.FromApiVersionsResponse(versions).HasKey(kmsg.DeleteRecords.Int16())
}

// keepHouse trims the inboxes and the resume topic, and flushes the local store, each now and then, until ctx ends.
func keepHouse(ctx context.Context, inboxes, orders *trimmer, disk *state.Disk, log *slog.Logger) {
	trim, persist := time.NewTicker(trimInterval), time.NewTicker(3*saveInterval)
	defer trim.Stop()
	defer persist.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-trim.C:
			inboxes.trim(ctx)
			orders.trim(ctx)
		case <-persist.C:
			if err := disk.Persist(); err != nil {
				log.Warn("cannot write the local store to disk", "cause", err)
			}
		}
	}
}
