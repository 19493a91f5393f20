package sim

import (
	"github.com/weirstream/weir/internal/state"
	"github.com/weirstream/weir/internal/wire"
)

// RequestDrain writes what `weir app drain` does.
func (c *Cluster) RequestDrain() {
	for _, r := range c.replicas {
		r.receive(wire.DrainRequest())
		r.changelog = append(r.changelog, state.Entry{Key: wire.DrainKey(), Value: wire.DrainValue()})
	}
	c.disturbed = max(c.disturbed, c.Now)
}

// countCommit requests the drain that Config.DrainAfter asks for.
func (c *Cluster) countCommit() {
	c.Commits++
	if c.Commits == c.Config.DrainAfter {
		c.RequestDrain()
	}
}
