package stored

import (
	"cmp"

	"github.com/weirstream/weir/internal/model/element"
	"github.com/weirstream/weir/internal/wire"
)

// Remove takes values out of an open bag, each as often as unwanted says, and counts those down.
// It reads from the newest value until it has found all, and writes only the chunks that change.
// The bag's chunks must all be in its last run, and their order is not kept.
func (o *OpenBags) Remove(b *OpenBag, values *element.Coder, unwanted map[string]int) error {
	bag := &b.Values
	b.changed = true
	tail, err := sift(bag, bag.Tail, values, unwanted)
	if err != nil {
		return err
	}
	bag.Tail = tail
	if len(bag.Runs) == 0 {
		return nil
	}
	run := &bag.Runs[len(bag.Runs)-1]
	for i := run.Chunks; i > 0 && len(unwanted) > 0; {
		i--
		chunk := o.state.Peek(chunkKey(*run, i))
		if chunk == nil {
			return cmp.Or(o.state.Err(), errMissingChunk)
		}
		kept, err := sift(bag, chunk, values, unwanted)
		switch {
		case err != nil:
			return err
		case len(kept) == 0:
			o.closeGap(run, i)
		case len(kept) < len(chunk):
			o.state.Put(chunkKey(*run, i), kept)
		}
	}
	return nil
}

// closeGap replaces a chunk with the run's last, so that a bag that keeps changing collects no empty ones.
func (o *OpenBags) closeGap(run *wire.Run, i uint64) {
	run.Chunks--
	last := chunkKey(*run, run.Chunks)
	if i < run.Chunks {
		o.state.Put(chunkKey(*run, i), o.state.Peek(last))
	}
	o.state.Delete(last)
}

// sift returns a copy of one of the bag's pages without the unwanted values, which it takes off both counts.
func sift(bag *wire.Bag, page []byte, values *element.Coder, unwanted map[string]int) ([]byte, error) {
	kept := make([]byte, 0, len(page))
	for len(page) > 0 {
		value, rest, err := values.Split(page)
		if err != nil || len(value) == 0 {
			return nil, wire.Damaged("values", cmp.Or(err, element.ErrMalformed))
		}
		page = rest
		switch unwanted[string(value)] {
		case 0:
			kept = append(kept, value...)
			continue
		case 1:
			delete(unwanted, string(value))
		default:
			unwanted[string(value)]--
		}
		bag.Count, bag.Size = bag.Count-1, bag.Size-int64(len(value))
	}
	return kept, nil
}
