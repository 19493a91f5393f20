package engine

import (
	"bytes"

	"github.com/weirstream/weir/internal/wire"
)

// openLimit is the memory that an operator's open entries take before they are written to the state.
const openLimit = 4 << 20

// keyedBag is a bag that is an entry of its own, under a user's key.
type keyedBag struct {
	bag
	// longKey is the user's key, if the entry's key has only a digest of it.
	longKey []byte
}

func parseKeyedBag(stored []byte) (keyedBag, error) {
	if stored == nil {
		return keyedBag{}, nil
	}
	r := wire.NewReader(stored)
	b := keyedBag{bag: readBag(&r)}
	if r.More() {
		b.longKey = r.Rest()
	}
	if r.Err() != nil {
		return keyedBag{}, damaged("values", r.Err())
	}
	return b, nil
}

// openBags keeps the bags that are being appended to decoded, so that an append copies only the new value.
type openBags struct {
	slot  *Slot
	bags  map[string]*keyedBag
	order []string // Chunk ids are given out in this order, the same in every run.
	size  int
}

func newOpenBags(s *Slot) openBags { return openBags{slot: s, bags: map[string]*keyedBag{}} }

func (o *openBags) add(stateKey, userKey, value []byte) error {
	b, ok := o.bags[string(stateKey)]
	if !ok {
		stored, err := parseKeyedBag(o.slot.State.Get(stateKey))
		if err != nil {
			return err
		}
		if b = &stored; wire.IsLong(userKey) {
			b.longKey = bytes.Clone(userKey)
		}
		key := string(stateKey)
		o.bags[key], o.order = b, append(o.order, key)
		o.size += len(key) + len(b.longKey) + 128
	}
	o.size -= len(b.tail)
	b.add(o.slot, value, 1)
	if o.size += len(b.tail); o.size > openLimit {
		o.save()
	}
	o.slot.dirty = true
	return nil
}

func (o *openBags) save() {
	for _, key := range o.order {
		b := o.bags[key]
		o.slot.State.Put([]byte(key), append(b.store(o.slot, nil), b.longKey...))
	}
	clear(o.bags)
	o.order, o.size = o.order[:0], 0
}
