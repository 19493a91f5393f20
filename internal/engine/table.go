package engine

import (
	"fmt"
	"maps"
	"slices"

	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire"
)

// tableLoad is how the slots agree that a table is loaded, which each needs to know anew whenever it starts.
//
// A slot that starts sends every slot a request. Each then looks up the ends of its own partitions, reads up to
// those, and answers behind the rows that it has shuffled. With all answers, the rows are in every inbox before
// any element that the slot will send, and its streams may go on.
//
// None of this is stored. A slot that forgets a request has started again, and its own request has the others repeat theirs.
type tableLoad struct {
	source *Source

	// request is this slot's own, or 0 before it is sent. awaited has the slots that have not answered it.
	request uint64
	awaited map[*peer]bool

	// These are the others' requests: before a probe, during it, and until the partitions are read to ends.
	fresh, probing, reading map[uint32]uint64
	ends                    []Extent
}

func newTableLoad(source *Source) *tableLoad {
	l := &tableLoad{source: source, awaited: map[*peer]bool{}, fresh: map[uint32]uint64{}, probing: map[uint32]uint64{}, reading: map[uint32]uint64{}}
	for _, p := range source.slot.peers {
		l.awaited[p] = true
	}
	return l
}

func (l *tableLoad) done() bool { return len(l.awaited) == 0 }

// markNewLookups notes the lookups that an upgrade has added. Elements may be on their way to those, which no source
// can hold back. So such a lookup parks its elements until its table has been loaded once, whatever restarts come between.
func (s *Slot) markNewLookups(old wire.Manifest) {
	for _, op := range s.cfg.Plan.Ops {
		stage, ok := op.Spec.(*plan.Stage)
		if _, known := old.Steps[op.Name]; ok && !known && stage.Keyed != nil && stage.Keyed.Table != nil {
			s.State.Put(wire.OperatorKey{Operator: op.ID}.Append(nil), []byte{1})
		}
	}
}

// endLoading must follow all the stage's input, since the rows have come before the answers.
func (op *stateful) endLoading() {
	if op.loading && op.slot.tableOf(op.spec.Keyed.Table.ID).done() {
		op.loading, op.slot.dirty = false, true
		op.slot.State.Delete(op.operatorKey())
	}
}

// awaitsTable reports whether the node may not emit yet.
func (n *node) awaitsTable() bool {
	return slices.ContainsFunc(n.Awaits, func(table *plan.Op) bool { return !n.slot.tableOf(table.ID).done() })
}

// LoadsTables reports whether the slot has yet to have some table. Once it has all, that stays so.
func (s *Slot) LoadsTables() bool {
	return slices.ContainsFunc(s.sources, func(source *Source) bool { return source.load != nil && !source.load.done() })
}

// tableOf returns nil if the operator is not a table's source.
func (s *Slot) tableOf(operator uint32) *tableLoad {
	for _, source := range s.sources {
		if source.ID == operator {
			return source.load
		}
	}
	return nil
}

func (s *Slot) hearOfTable(from *peer, f *wire.Frame) error {
	l := s.tableOf(f.Edge)
	switch {
	case l == nil:
		return fmt.Errorf("it is for the table %08x, which this pipeline does not have", f.Edge)
	case f.Kind == wire.FrameLoad:
		l.fresh[from.index] = f.Request
		if f.First && l.request != 0 && l.awaited[from] {
			from.out.Load(f.Edge, l.request, false)
		}
	case f.Request == l.request && l.awaited[from]:
		delete(l.awaited, from)
		if l.done() {
			s.cfg.Log.Debug("a table is loaded", "topic", l.source.Read.Topic, "slot", s.cfg.Slot)
		}
	}
	return nil
}

func (l *tableLoad) wantsProbe() bool { return len(l.fresh) > 0 }

func (l *tableLoad) probeStarted() {
	maps.Copy(l.probing, l.fresh)
	clear(l.fresh)
}

// probed moves the ends only for a request, so a busy table cannot stay ahead of them.
func (l *tableLoad) probed(ends []Extent) {
	if len(l.probing) > 0 {
		maps.Copy(l.reading, l.probing)
		clear(l.probing)
		l.ends = ends
	}
}

// loadTables must follow the operators' turns, when the rows that have been read are on their way.
func (s *Slot) loadTables() {
	for _, source := range s.sources {
		if source.load != nil {
			source.load.speak()
		}
	}
}

func (l *tableLoad) speak() {
	s := l.source.slot
	if l.request == 0 {
		l.request, s.dirty = s.ids.Next(), true
		for _, p := range s.peers {
			p.out.Load(l.source.ID, l.request, true)
		}
	}
	if len(l.reading) == 0 || !l.caughtUp() {
		return
	}
	for _, slot := range slices.Sorted(maps.Keys(l.reading)) {
		s.peers[slot].out.Loaded(l.source.ID, l.reading[slot])
	}
	clear(l.reading)
	s.dirty = true
}

func (l *tableLoad) caughtUp() bool {
	source := l.source
	for number, end := range l.ends {
		if p := source.partition(source.Read.Topic, int32(number)); p != nil && !source.finished(p) && p.Position < end.stableEnd() {
			return false
		}
	}
	return !slices.ContainsFunc(source.consumers[0], func(decoder link) bool { return decoder.node.stage.behind() })
}
