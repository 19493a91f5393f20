package stored

import (
	"slices"

	"github.com/weirstream/weir/internal/model/window"
)

// prefetch reads a bundle's user state from the store in one pass, before the bundle
// asks for it key by key. It takes the cells that the bundle before has used for a guess.
type prefetch struct {
	// The open bundle has used the cells using, and the one before it those in used.
	used, using []string
	keys        []byte
	wanted      [][]byte
}

func (p *prefetch) note(id string) {
	if !slices.Contains(p.using, id) {
		p.using = append(p.using, id)
	}
}

// Expect says that the next bundle has an element of this key and window.
func (c *Cells) Expect(key []byte, w window.Window) {
	p := &c.prefetch
	for _, id := range p.used {
		start, cell := len(p.keys), c.keyOf(id, key, w)
		p.keys = cell.Append(p.keys)
		p.wanted = append(p.wanted, p.keys[start:])
	}
}

// StartBundle reads the state that is expected. It must come just before a bundle of elements.
func (c *Cells) StartBundle() {
	p := &c.prefetch
	c.state.Prefetch(p.wanted)
	clear(p.wanted)
	p.keys, p.wanted = p.keys[:0], p.wanted[:0]
}

// FinishBundle takes the cells that the bundle has used as the guess for the next.
func (c *Cells) FinishBundle() {
	p := &c.prefetch
	p.used, p.using = p.using, p.used[:0]
}
