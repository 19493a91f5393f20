package engine

import (
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/weirstream/weir/internal/model/window"
	"github.com/weirstream/weir/internal/state"
	"github.com/weirstream/weir/internal/wire"
)

// sessions knows which windows each key has, so that a new one can be merged with those it overlaps.
//
// A key's list is one entry while it is short, which is nearly always. Past
// that, its earliest windows move to entries of their own, in the order of
// their ends, so that a key with very many sessions costs no more for each element.
type sessions struct {
	slot          *Slot
	prefix, older []byte
	open          map[string]*sessionList
	order         []*sessionList
	key           []byte
}

const listedSessions = 64

type sessionList struct {
	stateKey []byte
	windows  []window.Window // in order; none overlap
	// unlisted counts the windows that have their own entries. They all end by unlistedEnd.
	unlisted    int64
	unlistedEnd window.Time
}

func newSessions(n *node) *sessions {
	return &sessions{slot: n.slot, prefix: wire.SpaceSessions.Prefix(n.ID), older: wire.SpaceOlderSession.Prefix(n.ID), open: map[string]*sessionList{}}
}

func (s *sessions) of(key []byte) (*sessionList, error) {
	s.key = wire.AppendUserKey(append(s.key[:0], s.prefix...), key)
	if l, ok := s.open[string(s.key)]; ok {
		return l, nil
	}
	l := &sessionList{stateKey: slices.Clone(s.key)}
	if stored := s.slot.State.Get(s.key); stored != nil {
		r := wire.NewReader(stored)
		for l.unlisted, l.unlistedEnd = r.Varint(), window.Time(r.Varint()); r.More(); {
			l.windows = append(l.windows, r.Window())
		}
		if r.Err() != nil {
			return nil, damaged("sessions", r.Err())
		}
	}
	s.open[string(s.key)], s.order = l, append(s.order, l)
	return l, nil
}

func (s *sessions) olderPrefix(l *sessionList) []byte {
	return slices.Clip(slices.Concat(s.older, l.stateKey[wire.PrefixSize:]))
}

// find returns the place of the first listed window that ends after t.
func (l *sessionList) find(t window.Time) int {
	i, _ := slices.BinarySearchFunc(l.windows, t+1, func(w window.Window, t window.Time) int { return cmp.Compare(w.End, t) })
	return i
}

func (s *sessions) overlapping(l *sessionList, w window.Window) (found []window.Window) {
	if l.unlisted > 0 && w.Start < l.unlistedEnd {
		prefix := s.olderPrefix(l)
		s.slot.State.Each(wire.AppendTime(prefix, w.Start+1), wire.After(prefix), func(e state.Entry) bool {
			key := wire.NewReader(e.Key[len(prefix):])
			other := key.Window()
			if other.Start < w.End {
				found = append(found, other)
			}
			return other.Start < w.End
		})
	}
	for i := l.find(w.Start); i < len(l.windows) && l.windows[i].Start < w.End; i++ {
		found = append(found, l.windows[i])
	}
	return found
}

func (s *sessions) add(l *sessionList, w window.Window) {
	if l.windows = slices.Insert(l.windows, l.find(w.Start), w); len(l.windows) > listedSessions {
		first := l.windows[0]
		s.slot.State.Insert(wire.AppendWindow(s.olderPrefix(l), first), nil)
		if l.unlisted++; l.unlisted == 1 || first.End > l.unlistedEnd {
			l.unlistedEnd = first.End
		}
		l.windows = slices.Delete(l.windows, 0, 1)
	}
}

func (s *sessions) remove(l *sessionList, w window.Window) {
	if i := l.find(w.Start); i < len(l.windows) && l.windows[i] == w {
		l.windows = slices.Delete(l.windows, i, i+1)
		return
	}
	s.slot.State.Delete(wire.AppendWindow(s.olderPrefix(l), w))
	l.unlisted--
}

func (s *sessions) forget(key []byte, w window.Window) error {
	l, err := s.of(key)
	if err == nil {
		s.remove(l, w)
	}
	return err
}

func (s *sessions) save() {
	for _, l := range s.order {
		if len(l.windows) == 0 && l.unlisted == 0 {
			s.slot.State.Delete(l.stateKey)
			continue
		}
		b := binary.AppendVarint(binary.AppendVarint(nil, l.unlisted), int64(l.unlistedEnd))
		for _, w := range l.windows {
			b = wire.AppendWindow(b, w)
		}
		s.slot.State.Put(l.stateKey, b)
	}
	clear(s.open)
	clear(s.order)
	s.order = s.order[:0]
}

// mergeInto returns the group of the session that an element in w belongs to.
// A session whose trigger has finished merges no more: the element is its to drop.
func (op *grouping) mergeInto(key []byte, w window.Window) (*group, error) {
	list, err := op.sessions.of(key)
	if err != nil {
		return nil, err
	}
	parts, finished, err := op.openParts(key, op.sessions.overlapping(list, w))
	if err != nil || finished != nil {
		return finished, err
	}
	merged := w
	for _, part := range parts {
		merged = window.Window{Start: min(merged.Start, part.window.Start), End: max(merged.End, part.window.End)}
	}
	if len(parts) == 1 && parts[0].window == merged {
		return parts[0], nil
	}

	g, err := op.groupOf(key, merged)
	if err != nil {
		return nil, err
	}
	for _, part := range parts {
		op.sessions.remove(list, part.window)
	}
	op.absorb(g, parts)
	op.sessions.add(list, merged)
	return g, nil
}

// openParts opens the groups that are about to merge, or finds one whose trigger has finished.
func (op *grouping) openParts(key []byte, windows []window.Window) (parts []*group, finished *group, err error) {
	for _, w := range windows {
		g, err := op.groupOf(key, w)
		if err == nil && !g.ended && op.in() >= w.End {
			err = op.end(g, false)
		}
		if err != nil || g.closed() {
			return nil, g, err
		}
		parts = append(parts, g)
	}
	return parts, nil, nil
}

// absorb moves the values and the trigger states of parts into g, and removes them.
func (op *grouping) absorb(g *group, parts []*group) {
	for _, part := range parts {
		if part == g {
			continue
		}
		g.values.absorb(op.slot, &part.values)
		op.strategy.Trigger.Merge(g.trigger, part.trigger)
		if part.pending > 0 {
			op.stamp(g, part.time)
		}
		g.pending, g.onTime = g.pending+part.pending, g.onTime || part.onTime
		op.remove(part)
	}
}
