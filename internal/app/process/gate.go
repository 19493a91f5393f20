package process

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// gatePatience is how long a gate's queue may stand still.
	gatePatience = 5 * time.Second
	// widenedFor is long, since what has stalled a gate once, such as a lock in the user's code, would do so at every element.
	widenedFor = 10 * time.Minute
)

// gate keeps the bytes that are inside it within a capacity, and lets the others wait in
// turn. What is larger than the capacity enters alone.
//
// Those inside may be slow, or wait in the user's code for one that is outside. So a gate
// whose queue stands still widens by one turn, and again until the queue keeps moving.
type gate struct {
	capacity func() int
	patience time.Duration
	// exceeded hears that the gate has widened.
	exceeded func()

	mu      sync.Mutex
	inside  int
	waiting []*turn
	// stall runs while a turn that is needed waits, and starts again when one enters.
	stall *time.Timer
	// widened takes the place of a smaller capacity until narrowAt.
	widened  int
	narrowAt time.Time
}

// turn is a place in a gate's queue.
type turn struct {
	size int
	// supplied, if not nil, is set while the asker has other work inside. Its
	// turn then only reads ahead: it lets the others pass, and never widens the gate.
	supplied *atomic.Bool
	// entered is closed once the bytes are inside. They must then leave.
	entered chan struct{}
}

func (t *turn) needed() bool { return t.supplied == nil || !t.supplied.Load() }

// ask queues for so many bytes. If there is room, they have entered on return.
func (g *gate) ask(size int) *turn { return g.askUnless(nil, size) }

// askUnless is ask for one that can do without while supplied is set. A force or a leave must follow each change of that.
func (g *gate) askUnless(supplied *atomic.Bool, size int) *turn {
	t := &turn{size: size, supplied: supplied, entered: make(chan struct{})}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.waiting = append(g.waiting, t)
	g.admit()
	return t
}

// resize changes what a turn is for, whether or not it has entered.
func (g *gate) resize(t *turn, size int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if closed(t.entered) {
		g.inside += size - t.size
	}
	t.size = size
	g.admit()
}

// giveUp undoes ask, whether or not the bytes have entered.
func (g *gate) giveUp(t *turn) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if closed(t.entered) {
		g.inside -= t.size
	}
	g.waiting = slices.DeleteFunc(g.waiting, func(other *turn) bool { return other == t })
	g.admit()
}

// force counts bytes that are in memory already, or cannot wait.
func (g *gate) force(size int) { g.leave(-size) }

func (g *gate) leave(size int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.inside -= size
	g.admit()
}

func (g *gate) admit() {
	for len(g.waiting) > 0 {
		first := slices.IndexFunc(g.waiting, (*turn).needed)
		next, room := max(first, 0), g.capacity()
		if first >= 0 && time.Now().Before(g.narrowAt) {
			room = max(room, g.widened)
		}
		t := g.waiting[next]
		if g.inside > 0 && g.inside+t.size > room {
			g.watch(first >= 0)
			return
		}
		g.inside += t.size
		close(t.entered)
		g.waiting = slices.Delete(g.waiting, next, next+1)
		g.watch(false)
	}
	g.watch(false)
}

// watch starts the stall timer if it is not running, or stops it.
func (g *gate) watch(stalled bool) {
	switch {
	case stalled && g.stall == nil:
		var timer *time.Timer
		timer = time.AfterFunc(g.patience, func() {
			g.mu.Lock()
			widened := g.stall == timer && g.widen()
			g.mu.Unlock()
			if widened {
				g.exceeded()
			}
		})
		g.stall = timer
	case !stalled && g.stall != nil:
		g.stall.Stop()
		g.stall = nil
	}
}

// widen makes room for the first turn that is needed, and reports whether there was one.
func (g *gate) widen() bool {
	g.stall = nil
	first := slices.IndexFunc(g.waiting, (*turn).needed)
	if first < 0 {
		return false
	}
	g.widened, g.narrowAt = g.inside+g.waiting[first].size, time.Now().Add(widenedFor)
	g.admit()
	return true
}
