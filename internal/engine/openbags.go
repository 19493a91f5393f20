package engine

import (
	"bytes"
	"encoding/binary"

	"github.com/weirstream/weir/internal/engine/bundle"
	"github.com/weirstream/weir/internal/state"
	"github.com/weirstream/weir/internal/wire"
)

// openLimit is the memory that an operator's open entries take before they are written to the state.
const openLimit = 4 << 20

// keyedBag is a bag that is an entry of its own.
type keyedBag struct {
	bag
	// pane is the index of the pane that the values of a side input come from.
	pane int64
	// longKey is the user's key, if the entry's key has only a digest of it.
	longKey []byte

	stateKey string
	changed  bool
	// replaced is set if the bag was cleared. It is then more likely a value than a list, and is stored in one piece.
	replaced bool
}

func parseKeyedBag(stored []byte) (keyedBag, error) {
	if stored == nil {
		return keyedBag{}, nil
	}
	r := wire.NewReader(stored)
	b := keyedBag{bag: readBag(&r), pane: r.Varint()}
	if r.More() {
		b.longKey = r.Rest()
	}
	if r.Err() != nil {
		return keyedBag{}, damaged("values", r.Err())
	}
	return b, nil
}

// encode moves a tail that is longer than keep into a chunk, and returns the entry's value.
func (b *keyedBag) encode(s *Slot, keep int) []byte {
	value := b.store(s, make([]byte, 0, 8+min(len(b.tail), keep)), keep)
	return append(binary.AppendVarint(value, b.pane), b.longKey...)
}

// openBags keeps the bags that are in use decoded, so that an append copies only the new value.
type openBags struct {
	slot  *Slot
	bags  map[string]*keyedBag
	order []*keyedBag // Chunk ids are given out in this order, the same in every run.
	size  int
}

func newOpenBags(s *Slot) openBags { return openBags{slot: s, bags: map[string]*keyedBag{}} }

func (o *openBags) has(stateKey []byte) bool { return o.bags[string(stateKey)] != nil }

// get opens a bag, which is valid until the next get or save.
func (o *openBags) get(stateKey []byte) (*keyedBag, error) {
	if n := len(o.order); n > 0 && o.order[n-1].stateKey == string(stateKey) && o.size <= openLimit {
		return o.order[n-1], nil
	}
	if o.size > openLimit {
		o.save()
	}
	if b, ok := o.bags[string(stateKey)]; ok {
		return b, nil
	}
	b, err := parseKeyedBag(o.slot.State.Get(stateKey))
	if err != nil {
		return nil, err
	}
	b.stateKey = string(stateKey)
	o.bags[b.stateKey], o.order = &b, append(o.order, &b)
	o.size += len(stateKey) + 192
	return &b, o.slot.State.Err()
}

// add appends to an open bag. The user's key is kept if the entry's key has only its digest.
func (o *openBags) add(b *keyedBag, userKey, value []byte) {
	if wire.IsLong(userKey) && b.longKey == nil {
		b.longKey = bytes.Clone(userKey)
		o.size += len(userKey)
	}
	o.size -= len(b.tail)
	b.add(o.slot, value, 1)
	o.size += len(b.tail)
	b.changed, o.slot.dirty = true, true
}

func (o *openBags) clear(b *keyedBag) {
	b.discard(o.slot)
	b.changed, b.replaced, o.slot.dirty = true, true, true
}

func (o *openBags) save() {
	for _, b := range o.order {
		keep := inlineTail
		if b.replaced {
			keep = chunkSize
		}
		switch {
		case !b.changed:
		case b.count == 0:
			o.slot.State.Delete([]byte(b.stateKey))
		default:
			o.slot.State.Put([]byte(b.stateKey), b.encode(o.slot, keep))
		}
	}
	clear(o.bags)
	clear(o.order)
	o.order, o.size = o.order[:0], 0
}

// scan serves what read makes of each bag in a range of keys.
func (o *openBags) scan(lo, hi []byte, read func(key []byte, b keyedBag) bundle.Pages) bundle.Pages {
	o.save()
	var entries []state.Entry
	current := noPages
	return func() ([]byte, error) {
		for {
			if page, err := current(); page != nil || err != nil {
				return page, err
			}
			if len(entries) == 0 {
				if entries = o.slot.State.Scan(lo, hi, 256); len(entries) == 0 {
					return nil, o.slot.State.Err()
				}
				lo = state.Next(entries[len(entries)-1].Key)
			}
			b, err := parseKeyedBag(entries[0].Value)
			if err != nil {
				return nil, err
			}
			current, entries = read(entries[0].Key, b), entries[1:]
		}
	}
}

// values serves the values of all bags in a range of keys.
func (o *openBags) values(lo, hi []byte) bundle.Pages {
	return o.scan(lo, hi, func(_ []byte, b keyedBag) bundle.Pages { return b.pages(o.slot) })
}

// userKeys serves the users' keys of all bags whose keys continue prefix with one.
func (o *openBags) userKeys(prefix, hi []byte) bundle.Pages {
	return o.scan(prefix, hi, func(key []byte, b keyedBag) bundle.Pages {
		r := wire.NewReader(key[len(prefix):])
		userKey, inline := r.UserKey()
		if !inline {
			userKey = b.longKey
		}
		return (&bag{tail: userKey}).pages(o.slot)
	})
}

// clearRange deletes the bags in a range of keys.
func (o *openBags) clearRange(lo, hi []byte) (err error) {
	o.save()
	o.slot.State.Each(lo, hi, func(e state.Entry) bool {
		err = deleteBag(o.slot, e)
		return err == nil
	})
	return err
}

func deleteBag(s *Slot, e state.Entry) error {
	b, err := parseKeyedBag(e.Value)
	b.discard(s)
	s.State.Delete(e.Key)
	return err
}

var noPages bundle.Pages = func() ([]byte, error) { return nil, nil }
