package gosdk

import (
	"github.com/weirstream/weir/internal/compose/dofn"
	"github.com/weirstream/weir/internal/wire"
)

// drivePools becomes the runner of the composer's steps that emit an element's outputs after they have taken later ones.
func (p *processor) drivePools() {
	for _, unit := range p.doFns {
		if pool, ok := dofn.PoolOf(unit.Fn.Recv); ok {
			pool.RunBy(p.calls)
			p.width = max(p.width, pool.Width())
		}
	}
}

// Width implements bundle.Overlapper.
func (p *processor) Width() int { return p.width }

// Watched implements dofn.Runner.
func (c *calls) Watched() bool { return c.watcher != nil }

// Input implements dofn.Runner.
func (c *calls) Input() dofn.Input { return dofn.Input{Index: c.index, Encoded: c.input} }

// Return implements dofn.Runner.
func (c *calls) Return(to dofn.Input) {
	c.index, c.input = to.Index, to.Encoded
	c.trail.SetInput(wire.ElementInput, to.Encoded)
}

// Waiting implements dofn.Runner.
func (c *calls) Waiting(oldest dofn.Input) { c.trail.SetInput(wire.AwaitedInput, oldest.Encoded) }
