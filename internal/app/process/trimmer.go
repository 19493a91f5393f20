package process

import (
	"context"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
)

const trimInterval = 2 * time.Second

// trimmer deletes the inbox records whose consumption is committed, which keeps the shuffle topic small.
type trimmer struct {
	mu        sync.Mutex
	positions map[int]int64
	warned    bool
}

func (t *trimmer) consumed(slot int, position int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.positions == nil {
		t.positions = map[int]int64{}
	}
	t.positions[slot] = position
}

func (p *process) trim(ctx context.Context) {
	t := &p.trimmer
	var offsets kadm.Offsets
	t.mu.Lock()
	for slot, position := range t.positions {
		offsets.AddOffset(p.topics.shuffle.Name, int32(slot), position, -1)
	}
	clear(t.positions)
	t.mu.Unlock()
	if len(offsets) == 0 {
		return
	}
	resp, err := kadm.NewClient(p.admin).DeleteRecords(ctx, offsets)
	if err == nil {
		err = resp.Error()
	}
	// Any other failure is made good by the next deletion.
	if isPermanent(err) && !t.warned {
		t.warned = true
		p.Log.Warn("cannot delete consumed records, so the topic will keep growing", "topic", p.topics.shuffle.Name, "cause", err)
	}
}

// keepHouse does the process's periodic chores until ctx ends.
func (p *process) keepHouse(ctx context.Context) {
	trim, persist := time.NewTicker(trimInterval), time.NewTicker(3*saveInterval)
	defer trim.Stop()
	defer persist.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-trim.C:
			p.trim(ctx)
		case <-persist.C:
			if err := p.Disk.Persist(); err != nil {
				p.Log.Warn("cannot write the local store to disk", "cause", err)
			}
		}
	}
}
