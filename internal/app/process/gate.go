package process

import (
	"slices"
	"sync"
)

// gate keeps the bytes that are inside it within a capacity, and lets the others wait in
// turn. What is larger than the capacity enters alone, so nothing waits for ever.
type gate struct {
	capacity func() int

	mu      sync.Mutex
	inside  int
	waiting []*turn
}

// turn is a place in a gate's queue.
type turn struct {
	size int
	// entered is closed once the bytes are inside. They must then leave.
	entered chan struct{}
}

// ask queues for so many bytes. If there is room, they have entered on return.
func (g *gate) ask(size int) *turn {
	t := &turn{size: size, entered: make(chan struct{})}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.waiting = append(g.waiting, t)
	g.admit()
	return t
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

// force counts bytes that are in memory already.
func (g *gate) force(size int) { g.leave(-size) }

func (g *gate) leave(size int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.inside -= size
	g.admit()
}

func (g *gate) admit() {
	for len(g.waiting) > 0 && (g.inside == 0 || g.inside+g.waiting[0].size <= g.capacity()) {
		g.inside += g.waiting[0].size
		close(g.waiting[0].entered)
		g.waiting = slices.Delete(g.waiting, 0, 1)
	}
}
