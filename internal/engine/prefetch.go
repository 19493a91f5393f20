package engine

import (
	"slices"

	"github.com/weirstream/weir/internal/model/window"
)

// prefetch reads a bundle's user state from the store in one pass, before the bundle
// asks for it key by key. It takes the cells that the bundle before has used for a guess.
type prefetch struct {
	*cells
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

func (p *prefetch) want(key []byte, w window.Window) {
	for _, id := range p.used {
		start := len(p.keys)
		p.keys = append(p.keys, p.keyOf(id, key, w, false)...)
		p.wanted = append(p.wanted, p.keys[start:])
	}
}

// run must come just before the bundle.
func (p *prefetch) run() {
	p.slot.State.Prefetch(p.wanted)
	clear(p.wanted)
	p.keys, p.wanted = p.keys[:0], p.wanted[:0]
}

// learn must come after the bundle.
func (p *prefetch) learn() { p.used, p.using = p.using, p.used[:0] }
