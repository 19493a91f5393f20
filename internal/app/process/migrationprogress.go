package process

import (
	"sync"
	"time"

	"github.com/weirstream/weir/internal/wire"
)

// progressInterval is how often the log says how far a long migration is.
const progressInterval = 2 * time.Second

// showProgress logs and shows that of the restores, and returns the function that does so for the rewrite.
func (a *stoppedApp) showProgress(show func(*wire.Migration)) func(slots int, entries int64) {
	var mu sync.Mutex // Several slots are restored at once.
	last, read, rewrites := time.Now(), make([]float64, a.topics.Slots()), false
	due := func() bool {
		if time.Since(last) < progressInterval {
			return false
		}
		last = time.Now()
		return true
	}
	show(&wire.Migration{Stage: "reading"})
	a.restoring = func(slot int, done, total int64) {
		mu.Lock()
		defer mu.Unlock()
		read[slot] = float64(done) / float64(max(total, 1))
		if !rewrites {
			sum := 0.0
			for _, share := range read {
				sum += share
			}
			show(&wire.Migration{Stage: "reading", Done: sum / float64(len(read))})
		}
		if due() {
			a.log.Info("reading the state", "slot", slot, "slots", len(read), "percent", 100*done/max(total, 1))
		}
	}
	return func(slots int, entries int64) {
		mu.Lock()
		defer mu.Unlock()
		rewrites = true
		show(&wire.Migration{Stage: "rewriting", Done: float64(slots) / float64(len(read)), Entries: entries})
		if due() {
			a.log.Info("rewriting the state", "slots_done", slots, "slots", len(read), "entries", entries)
		}
	}
}
