package migrate

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/weirstream/weir/internal/engine/stored"
	"github.com/weirstream/weir/internal/model/element"
	"github.com/weirstream/weir/internal/model/schema"
	"github.com/weirstream/weir/internal/model/window"
	"github.com/weirstream/weir/internal/wire"
)

// backlogFate is a stage's backlog, and what becomes of it.
type backlogFate struct {
	wire.Backlog
	// to is nil if it is dropped.
	to     *reader
	stream stream
}

func (a *assessor) assessBacklog(f *fates, b wire.Backlog) backlogFate {
	fate := backlogFate{Backlog: b}
	if op := f.byID[IDOf(b.Step)]; op != nil && op.to == nil {
		return fate // It goes with the step's state.
	}
	renamed := func(name string) string {
		if op := f.byID[IDOf(name)]; op != nil && op.to != nil {
			return op.to.Name
		}
		return cmp.Or(a.stepName(name, func(renamed string) bool {
			return slices.ContainsFunc(a.readers, func(r reader) bool { return r.op.Step == renamed || r.op.Inputs[0].Producer == renamed })
		}), name)
	}
	to := a.readerOf(b.Step, b.Stream, b.Sole)
	if to == nil {
		to = a.readerOf(renamed(b.Step), renamed(b.Stream), b.Sole)
	}
	if to != nil && f.refed[to.op] {
		return fate
	}
	if to != nil {
		in := to.op.Inputs[0]
		wasText, windowing := splitEncoding(b.Encoding)
		nowText, nowWindowing := splitEncoding(in.Signature())
		was, now, c := schema.ParseElement(wasText), schema.ParseElement(nowText), comparer{assessor: a, step: b.Step, exact: true}
		if to.stateful != nil {
			c.step = shortName(b.Step, f.manifest)
		}
		if _, ok := c.convert(was, now); ok && windowing == nowWindowing {
			a.record(c.found, c.step)
			fate.to, fate.stream = to, c.streamOf(in, was, now)
			return fate
		}
	}
	why := fmt.Sprintf("the step %q was stopped with input that it had not yet processed, and it is now gone or has another input", b.Step)
	if a.dropsStep(b.Step) || a.dropsStep(b.Stream) {
		a.losses.add(why, "", "that input is dropped")
	} else {
		a.refusals.add(why, "", "run the earlier pipeline until it has caught up, or "+advice(b.Step, "that input", ""))
	}
	return fate
}

func splitEncoding(encoding string) (coder, windowing string) {
	i := max(strings.LastIndex(encoding, " in "), 0)
	return encoding[:i], encoding[i:]
}

// newBacklog is a queue that is being written.
type newBacklog struct {
	wire.Backlog
	chunk []byte
	// copies has the values of its large groups, which go when it has.
	copies []wire.Run
}

// rewriteBacklogs puts what a step had set aside at the front of its queue, where it is tried afresh.
func (r *rewrite) rewriteBacklogs() error {
	for _, b := range r.from.backlogs {
		take := func(elem []byte) error { return r.requeue(&b, elem) }
		err := r.takeSetAside(b.Aside, take)
		if err == nil {
			err = r.takeQueue(b.Backlog, take)
		}
		if err != nil {
			return fmt.Errorf("the backlog of step %q: %w", b.Step, err)
		}
	}
	return r.removeChunks(r.from.garbage...)
}

func (r *rewrite) takeSetAside(aside []wire.Aside, take func(elem []byte) error) error {
	for _, e := range aside {
		key := wire.ChunkKey{Run: e.Run}.Append(nil)
		elem, err := r.in.need(key, "backlog")
		if err == nil {
			err = take(elem)
		}
		if err != nil {
			return err
		}
		r.remove(key)
	}
	return nil
}

func (r *rewrite) takeQueue(b wire.Backlog, take func(elem []byte) error) error {
	for i, skip := b.First, b.Skip; i < b.Run.Chunks; i, skip = i+1, 0 {
		key := wire.ChunkKey{Run: b.Run.ID, Index: i}.Append(nil)
		chunk, err := r.in.need(key, "backlog")
		elems := wire.NewReader(chunk)
		for elems.Fixed(skip); elems.More() && err == nil; {
			if elem := elems.Bytes(); elems.Err() == nil {
				err = take(elem)
			}
		}
		if err = cmp.Or(err, elems.Err()); err != nil {
			return err
		}
		r.remove(key)
	}
	return nil
}

func (r *rewrite) requeue(b *backlogFate, elem []byte) error {
	if b.to == nil {
		return nil
	}
	step := b.to.stateful
	if old := r.from.byTarget[b.to.op.Name]; old != nil && old.dropsRows && isRow(&b.stream, elem) {
		return nil
	}
	if e := r.edges[b.to.op.Inputs[0].From.Name]; r.mixes && step != nil && e != nil {
		// Its keys go to slots whose other keys are further or less far, so it must wait for its turn in the inboxes.
		return r.spillElement(e, &b.stream, elem, standing{e.levels[r.from.index], e.levels[r.from.index]})
	}
	if r.mixes && step != nil && step.replicated && isRow(&b.stream, elem) {
		return r.requeueRow(b, elem)
	}
	to, err := r.slotOfElement(&b.stream, step != nil && step.keyed, elem)
	if err != nil {
		return err
	}
	return r.enqueue(b, elem, to)
}

// isRow reports whether an element of a lookup is one of its table's.
func isRow(s *stream, elem []byte) bool {
	key, err := s.key(elem)
	envelope, _, _ := element.CutPrefixed(s.parsed.Body[len(key):])
	return err == nil && len(envelope) > 0 && envelope[0] >= schema.RowSide
}

// requeueRow gives every slot the rows that the table's model has yet to take, and drops the other slots' copies.
func (r *rewrite) requeueRow(b *backlogFate, elem []byte) (err error) {
	if r.edges[b.to.op.Name+" (broadcast)"].model != r.from {
		return nil
	}
	for to := 0; to < len(r.slots) && err == nil; to++ {
		err = r.enqueue(b, elem, to)
	}
	return err
}

func (r *rewrite) enqueue(b *backlogFate, elem []byte, to int) error {
	elem, _, copied, err := r.carry(&b.stream, elem, to)
	queue := r.backlogOf(b, to)
	queue.copies = append(queue.copies, copied.Runs...)
	if queue.chunk = wire.AppendBytes(queue.chunk, elem); len(queue.chunk) >= stored.ChunkSize {
		r.seal(queue, to)
	}
	return err
}

func (r *rewrite) backlogOf(b *backlogFate, to int) *newBacklog {
	slot, in := r.slots[to], b.to.op.Inputs[0]
	for _, queue := range slot.backlogs {
		if queue.Step == b.to.op.Step && queue.Stream == in.Producer {
			return queue
		}
	}
	queue := &newBacklog{Backlog: wire.Backlog{
		Step: b.to.op.Step, Stream: in.Producer, Encoding: in.Signature(), Sole: in.Sole, Watermark: b.lowestMark(), Run: wire.Run{ID: slot.ids.Next()},
	}}
	if r.mixes { // The stage may get another slot's earlier elements.
		queue.Watermark = window.MinTime
	}
	slot.backlogs = append(slot.backlogs, queue)
	return queue
}

// lowestMark is a time that no element of the backlog is before, unless it is late.
func (b *backlogFate) lowestMark() window.Time {
	lowest := b.Watermark
	for _, e := range b.Aside {
		lowest = min(lowest, e.Hold)
	}
	return lowest
}

func (r *rewrite) seal(queue *newBacklog, to int) {
	if len(queue.chunk) > 0 {
		r.put(to, wire.ChunkKey{Run: queue.Run.ID, Index: queue.Run.Chunks}.Append(nil), queue.chunk)
		queue.Run.Chunks, queue.chunk = queue.Run.Chunks+1, nil
	}
}

func (r *rewrite) writeBacklogs(to int) {
	var all wire.Backlogs
	for _, queue := range r.slots[to].backlogs {
		r.seal(queue, to)
		for _, run := range queue.copies {
			queue.Pins = append(queue.Pins, run.ID) // Ids only rise, so these are in order.
		}
		all.Stages, all.Garbage = append(all.Stages, queue.Backlog), append(all.Garbage, queue.copies...)
	}
	if len(all.Stages) > 0 {
		r.put(to, wire.BacklogsKey(), all.Append(nil))
	}
}
