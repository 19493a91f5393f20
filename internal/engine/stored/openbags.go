package stored

import (
	"bytes"

	"github.com/weirstream/weir/internal/engine/bundle"
	"github.com/weirstream/weir/internal/state"
	"github.com/weirstream/weir/internal/wire"
)

// OpenLimit is the memory that an operator's open entries take before they are written to the state.
const OpenLimit = 4 << 20

// OpenBag is a keyed bag that is in use.
type OpenBag struct {
	wire.KeyedBag

	stateKey string
	changed  bool
	// replaced is set if the bag was cleared. It is then more likely a value than a list, and is stored in one piece.
	replaced bool
}

// OpenBags keeps the keyed bags that are in use decoded, so that an append copies only the new value.
type OpenBags struct {
	state *state.View
	bags  *Bags
	open  map[string]*OpenBag
	order []*OpenBag // Chunk ids are given out in this order, the same in every run.
	size  int
}

// NewOpenBags opens keyed bags in the state that has their chunks.
func NewOpenBags(bags *Bags) OpenBags {
	return OpenBags{state: bags.state, bags: bags, open: map[string]*OpenBag{}}
}

func (o *OpenBags) has(stateKey []byte) bool { return o.open[string(stateKey)] != nil }

// Get opens a bag, which is valid until the next Get or Save.
func (o *OpenBags) Get(stateKey []byte) (*OpenBag, error) {
	if n := len(o.order); n > 0 && o.order[n-1].stateKey == string(stateKey) && o.size <= OpenLimit {
		return o.order[n-1], nil
	}
	if o.size > OpenLimit {
		o.Save()
	}
	if b, ok := o.open[string(stateKey)]; ok {
		return b, nil
	}
	parsed, err := wire.ParseKeyedBag(o.state.Get(stateKey))
	if err != nil {
		return nil, err
	}
	b := &OpenBag{KeyedBag: parsed, stateKey: string(stateKey)}
	o.open[b.stateKey], o.order = b, append(o.order, b)
	o.size += len(stateKey) + 192
	return b, o.state.Err()
}

// Add appends one value to an open bag. The user's key is kept if the entry's key has only its digest.
func (o *OpenBags) Add(b *OpenBag, userKey, value []byte) {
	if long := wire.LongKey(userKey); long != nil && b.LongKey == nil {
		b.LongKey = bytes.Clone(long)
		o.size += len(long)
	}
	o.size -= len(b.Values.Tail)
	o.bags.Add(&b.Values, value, 1)
	o.size += len(b.Values.Tail)
	b.changed = true
}

// Clear empties an open bag.
func (o *OpenBags) Clear(b *OpenBag) {
	o.bags.Discard(&b.Values)
	b.changed, b.replaced = true, true
}

// Save writes the bags that have changed to the state, and closes all.
func (o *OpenBags) Save() {
	for _, b := range o.order {
		keep := inlineTail
		if b.replaced {
			keep = ChunkSize
		}
		switch {
		case !b.changed:
		case b.Values.Count == 0:
			o.state.Delete([]byte(b.stateKey))
		default:
			o.bags.trimTo(&b.Values, keep)
			o.state.Put([]byte(b.stateKey), b.Append(nil))
		}
	}
	clear(o.open)
	clear(o.order)
	o.order, o.size = o.order[:0], 0
}

func noPages() ([]byte, error) { return nil, nil }

// scan serves, for each bag in a range of keys, the values of the bag that pick makes of it.
func (o *OpenBags) scan(lo, hi []byte, pick func(key []byte, b wire.KeyedBag) (wire.Bag, error)) bundle.Pages {
	o.Save()
	var entries []state.Entry
	current := noPages
	return func() ([]byte, error) {
		for {
			if page, err := current(); page != nil || err != nil {
				return page, err
			}
			if len(entries) == 0 {
				if entries = o.state.Scan(lo, hi, 256); len(entries) == 0 {
					return nil, o.state.Err()
				}
				lo = state.Next(entries[len(entries)-1].Key)
			}
			b, err := wire.ParseKeyedBag(entries[0].Value)
			if err != nil {
				return nil, err
			}
			picked, err := pick(entries[0].Key, b)
			if err != nil {
				return nil, err
			}
			current, entries = o.bags.Pages(&picked), entries[1:]
		}
	}
}

// Values serves the values of all bags in a range of keys.
func (o *OpenBags) Values(lo, hi []byte) bundle.Pages {
	return o.scan(lo, hi, func(_ []byte, b wire.KeyedBag) (wire.Bag, error) { return b.Values, nil })
}

// UserKeys serves the users' keys of all bags whose keys continue prefix with one.
func (o *OpenBags) UserKeys(prefix, hi []byte) bundle.Pages {
	return o.scan(prefix, hi, func(key []byte, b wire.KeyedBag) (wire.Bag, error) {
		userKey, err := wire.UserKeyAfter(prefix, key)
		return wire.Bag{Tail: userKey.Or(b.LongKey)}, err
	})
}

// ClearRange deletes the bags in a range of keys.
func (o *OpenBags) ClearRange(lo, hi []byte) (err error) {
	o.Save()
	o.state.Each(lo, hi, func(e state.Entry) bool {
		err = o.bags.Delete(e)
		return err == nil
	})
	return err
}
