package engine

import (
	"github.com/weirstream/weir/internal/metric"
	"github.com/weirstream/weir/internal/window"
)

const lateLogInterval = 60_000 // milliseconds

// lateCounter counts the elements that an operator drops because their window has expired.
type lateCounter struct {
	uncounted, unlogged int64
	example             window.Window
	nextLog             window.Time
}

func (c *lateCounter) drop(w window.Window, elements int64) {
	c.uncounted += elements
	c.example = w
}

func (c *lateCounter) publish(n *node) {
	if c.uncounted == 0 {
		return
	}
	s := n.slot
	s.count(metric.LateDrops(n.Step), metric.Value{Sum: c.uncounted})
	c.unlogged, c.uncounted = c.unlogged+c.uncounted, 0
	if s.now >= c.nextLog {
		s.Log.Warn("dropped late elements", "step", n.Step, "slot", s.Slot, "count", c.unlogged, "window", c.example, "watermark", n.in())
		c.unlogged, c.nextLog = 0, s.now+lateLogInterval
	}
}
