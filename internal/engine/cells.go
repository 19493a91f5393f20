package engine

import (
	"fmt"
	"slices"

	"github.com/weirstream/weir/internal/engine/bundle"
	"github.com/weirstream/weir/internal/model/element"
	"github.com/weirstream/weir/internal/model/window"
	"github.com/weirstream/weir/internal/wire"
)

// cells is a step's user state. It implements bundle.Cells.
//
// Keys start with the window, so that expired state is the first. Plain cells of
// the global window never expire, and are in a space that is cheaper to look up.
type cells struct {
	*stage
	ordered, plain []byte
	bags           openBags
	expiring       sweep
	prefetch       prefetch
	key            []byte
}

func newCells(s *stage) *cells {
	ordered := wire.SpaceUser.Prefix(s.ID)
	c := &cells{stage: s, ordered: ordered, plain: wire.SpaceGlobalUser.Prefix(s.ID), bags: newOpenBags(s.slot), expiring: newSweep(s.slot, ordered)}
	c.prefetch.cells = c
	return c
}

// locate returns the state key of a cell, without its entry. It is valid until the next call.
func (c *cells) locate(cell bundle.Cell, hasEntries bool) ([]byte, window.Window, error) {
	w, err := c.Inputs[0].Windows.ParseWindow(cell.Window)
	if !hasEntries {
		c.prefetch.note(cell.ID)
	}
	return c.keyOf(cell.ID, cell.Key, w, hasEntries), w, err
}

func (c *cells) keyOf(id string, key []byte, w window.Window, hasEntries bool) []byte {
	if c.key = c.key[:0]; w == window.Global && !hasEntries {
		c.key = append(c.key, c.plain...)
	} else {
		c.key = wire.AppendWindow(append(c.key, c.ordered...), w)
	}
	c.key = wire.AppendBytes(wire.AppendUserKey(c.key, key), id)
	return c.key
}

func (c *cells) open(cell bundle.Cell) (*keyedBag, window.Window, error) {
	key, w, err := c.locate(cell, cell.Entry != nil)
	if err != nil {
		return nil, w, err
	}
	if cell.Entry != nil {
		key = wire.AppendUserKey(key, cell.Entry)
	}
	b, err := c.bags.get(key)
	return b, w, c.wrapIfAny(err)
}

func (c *cells) Read(cell bundle.Cell) (bundle.Pages, error) {
	b, _, err := c.open(cell)
	if err != nil {
		return nil, err
	}
	return b.pages(c.slot), nil
}

func (c *cells) Append(cell bundle.Cell, data []byte) error {
	b, w, err := c.open(cell)
	if err != nil {
		return err
	}
	size := len(data)
	if c.spec.Keyed.Single[cell.ID] {
		size += int(b.size)
	}
	if size > element.MaxSize {
		return c.wrap(tooLarge(fmt.Sprintf("a value of the state %q", cell.ID), size))
	}
	c.bags.add(b, cell.Entry, data)
	c.expiring.note(w.End)
	return nil
}

func (c *cells) Clear(cell bundle.Cell) error {
	b, _, err := c.open(cell)
	if err == nil {
		c.bags.clear(b)
	}
	return err
}

// closedValue returns the key and the bag of a value that is small and not open, which
// is nearly every one. Such a value needs no place among the open bags.
func (c *cells) closedValue(cell bundle.Cell) (key []byte, w window.Window, b bag, ok bool) {
	key, w, err := c.locate(cell, false)
	if err != nil || c.bags.has(key) {
		return nil, w, b, false
	}
	b, err = parseBag(c.slot.State.Get(key))
	return key, w, b, err == nil && len(b.runs) == 0 && c.slot.State.Err() == nil
}

func (c *cells) Value(cell bundle.Cell) (value []byte, err error) {
	if _, _, b, ok := c.closedValue(cell); ok {
		return b.tail, nil
	}
	b, _, err := c.open(cell)
	if err == nil {
		err = b.each(c.slot, func(page []byte) { value = append(value, page...) })
	}
	return value, err
}

func (c *cells) SetValue(cell bundle.Cell, value []byte) error {
	key, w, _, ok := c.closedValue(cell)
	switch {
	case !ok || len(value) >= chunkSize:
		if err := c.Clear(cell); err != nil || len(value) == 0 {
			return err
		}
		return c.Append(cell, value)
	case len(value) == 0:
		c.slot.State.Delete(key)
	default:
		b := keyedBag{bag: bag{tail: value, count: 1, size: int64(len(value))}}
		c.slot.State.Put(key, b.encode(c.slot, chunkSize))
		c.expiring.note(w.End)
	}
	return nil
}

// entries returns the keys of a cell's entries from lo up to hi, or all of them.
func (c *cells) entries(cell bundle.Cell, lo, hi []byte) (from, to []byte, err error) {
	key, _, err := c.locate(cell, true)
	prefix := slices.Clip(slices.Clone(key))
	if lo == nil {
		return prefix, wire.After(prefix), err
	}
	return wire.AppendUserKey(prefix, lo), wire.AppendUserKey(prefix, hi), err
}

func (c *cells) Entries(cell bundle.Cell) (bundle.Pages, error) {
	from, to, err := c.entries(cell, nil, nil)
	return c.bags.userKeys(from, to), err
}

func (c *cells) ReadRange(cell bundle.Cell, lo, hi []byte) (bundle.Pages, error) {
	from, to, err := c.entries(cell, lo, hi)
	return c.bags.values(from, to), err
}

func (c *cells) ClearRange(cell bundle.Cell, lo, hi []byte) error {
	from, to, err := c.entries(cell, lo, hi)
	if err != nil {
		return err
	}
	return c.wrapIfAny(c.bags.clearRange(from, to))
}
