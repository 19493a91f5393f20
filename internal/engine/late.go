package engine

import (
	"github.com/weirstream/weir/internal/model/metric"
	"github.com/weirstream/weir/internal/model/window"
)

const dropLogInterval = 60_000 // milliseconds

// dropCounter counts what an operator drops because its window has expired or, if closed is set, its trigger has finished.
type dropCounter struct {
	closed              bool
	uncounted, unlogged int64
	example             window.Window
	nextLog             window.Time
}

func (c *dropCounter) drop(w window.Window, elements int64) {
	c.uncounted += elements
	c.example = w
}

func (c *dropCounter) publish(n *node) {
	if c.uncounted == 0 {
		return
	}
	s, key, message := n.slot, metric.LateDrops(n.Step), "dropped late elements"
	if c.closed {
		key, message = metric.ClosedDrops(n.Step), "dropped elements of a window whose trigger has finished"
	}
	s.count(key, metric.Value{Sum: c.uncounted})
	c.unlogged, c.uncounted = c.unlogged+c.uncounted, 0
	if s.wall >= c.nextLog {
		s.cfg.Log.Warn(message, "step", n.Step, "slot", s.cfg.Slot, "count", c.unlogged, "window", c.example, "watermark", n.in())
		c.unlogged, c.nextLog = 0, s.wall+dropLogInterval
	}
}
