package migrate

import (
	"cmp"

	"github.com/weirstream/weir/internal/engine/stored"
	"github.com/weirstream/weir/internal/model/element"
	"github.com/weirstream/weir/internal/model/schema"
	"github.com/weirstream/weir/internal/wire"
)

// eachPage visits a bag's chunks and then its newest values.
func (r *rewrite) eachPage(b wire.Bag, visit func(page []byte) error) error {
	for _, run := range b.Runs {
		for i := range run.Chunks {
			chunk, err := r.in.need(wire.ChunkKey{Run: run.ID, Index: i}.Append(nil), "values")
			if err == nil {
				err = visit(chunk)
			}
			if err = cmp.Or(err, r.Writer.Err()); err != nil {
				return err
			}
		}
	}
	return visit(b.Tail)
}

func (r *rewrite) removeChunks(runs ...wire.Run) error {
	for _, run := range runs {
		if run.Chunks == 0 {
			continue
		}
		// A damaged number must not cause deletions without end.
		if _, err := r.in.need(wire.ChunkKey{Run: run.ID, Index: run.Chunks - 1}.Append(nil), "values"); err != nil {
			return err
		}
		for i := range run.Chunks {
			r.remove(wire.ChunkKey{Run: run.ID, Index: i}.Append(nil))
		}
	}
	return nil
}

// moveBag is copyBag that leaves nothing behind.
func (r *rewrite) moveBag(b wire.Bag, values *schema.Converter, to int) (wire.Bag, error) {
	if values == nil && (len(b.Runs) == 0 || to == r.from.index && !r.cloning) {
		return b, nil
	}
	copied, err := r.copyBag(b, values, to)
	return copied, cmp.Or(err, r.removeChunks(b.Runs...))
}

// copyBag writes a bag's values to a slot, converted, and returns the bag that has them there.
func (r *rewrite) copyBag(b wire.Bag, values *schema.Converter, to int) (wire.Bag, error) {
	out := bagWriter{r: r, to: to, Bag: wire.Bag{Count: b.Count, Tail: make([]byte, 0, len(b.Tail)+len(b.Tail)/4+8)}}
	if len(b.Runs) > 0 && b.Runs[0] == (wire.Run{}) {
		out.Runs = []wire.Run{{}, {ID: r.slots[to].ids.Next()}} // That is a side input's mark on the bag.
	}
	// The SDK may have written a value in pieces, which can be in two chunks.
	var rest []byte
	var failed error
	err := r.eachPage(b, func(page []byte) error {
		if values == nil {
			out.add(page)
			return nil
		}
		if len(rest) > 0 {
			page = append(rest[:len(rest):len(rest)], page...)
		}
		for rest, failed = page, nil; len(rest) > 0 && failed == nil; {
			before := len(out.Tail)
			out.Tail, rest, failed = values.Next(out.Tail, rest)
			out.grown(len(out.Tail) - before)
		}
		if len(rest) > element.MaxSize {
			return failed
		}
		return nil
	})
	return out.Bag, cmp.Or(err, failed)
}

// bagWriter makes a bag in a slot.
type bagWriter struct {
	wire.Bag
	r  *rewrite
	to int
}

func (w *bagWriter) add(values []byte) {
	w.Tail = append(w.Tail, values...)
	w.grown(len(values))
}

func (w *bagWriter) grown(size int) {
	if w.Size += int64(size); len(w.Tail) < stored.ChunkSize {
		return
	}
	if len(w.Runs) == 0 {
		w.Runs = []wire.Run{{ID: w.r.slots[w.to].ids.Next()}}
	}
	run := &w.Runs[len(w.Runs)-1]
	w.r.put(w.to, wire.ChunkKey{Run: run.ID, Index: run.Chunks}.Append(nil), w.Tail)
	run.Chunks, w.Tail = run.Chunks+1, nil
}
