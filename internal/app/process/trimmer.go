package process

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/kafka/conn"
	"github.com/weirstream/weir/internal/state"
)

const trimInterval = 2 * time.Second

// trimmer deletes the inbox records whose consumption is committed, which keeps the shuffle topic small.
type trimmer struct {
	client *kgo.Client
	topic  string
	log    *slog.Logger
	warned bool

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
	var offsets kadm.Offsets
	t.mu.Lock()
	for slot, position := range t.positions {
		offsets.AddOffset(t.topic, int32(slot), position, -1)
	}
	clear(t.positions)
	t.mu.Unlock()
	if len(offsets) == 0 {
		return
	}
	resp, err := kadm.NewClient(t.client).DeleteRecords(ctx, offsets)
	if err == nil {
		err = resp.Error()
	}
	// Any other failure is made good by the next deletion.
	if conn.IsPermanent(err) && !t.warned {
		t.warned = true
		t.log.Warn("cannot delete consumed records, so the topic will keep growing", "topic", t.topic, "cause", err)
	}
}

// keepHouse trims the inboxes and flushes the local store, each now and then, until ctx ends.
func keepHouse(ctx context.Context, inboxes *trimmer, disk *state.Disk, log *slog.Logger) {
	trim, persist := time.NewTicker(trimInterval), time.NewTicker(3*saveInterval)
	defer trim.Stop()
	defer persist.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-trim.C:
			inboxes.trim(ctx)
		case <-persist.C:
			if err := disk.Persist(); err != nil {
				log.Warn("cannot write the local store to disk", "cause", err)
			}
		}
	}
}
