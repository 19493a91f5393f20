package seek

import (
	"bytes"
	"maps"
	"slices"

	"github.com/weirstream/weir/internal/engine/migrate"
	"github.com/weirstream/weir/internal/wire"
)

// Write gives out the changes, which must be committed together or not at all. It may be called again.
func (a *Application) Write(w migrate.Writer) error {
	selves, positions := make([]wire.Slot, len(a.slots)), a.InboxPositions()
	for i, s := range a.slots {
		if selves[i].Peers = make([]wire.Peer, len(a.slots)); s.self != nil {
			selves[i] = *s.self
			selves[i].Peers = slices.Clone(s.self.Peers)
		}
		selves[i].Position = positions[i]
	}
	for to, s := range a.slots {
		if !s.resent {
			continue
		}
		err := a.eachUnread(to, func(from int, old, lowered []byte) error {
			// Back-pressure compares the bytes that a slot has sent with those that were consumed.
			selves[from].Peers[to].Sent += uint64(len(lowered) - len(old))
			w.Send(to, lowered)
			return w.Err()
		})
		if err != nil {
			return err
		}
	}
	for i, s := range a.slots {
		s.write(w, i)
		if s.self != nil || s.resent { // Every commit ends with this entry, from which a start learns the number of slots.
			migrate.Put(w, i, wire.SlotKey(), selves[i].Append(nil))
		}
	}
	return w.Err()
}

func (s *slot) write(w migrate.Writer, index int) {
	entries := map[string][]byte{}
	for name, marks := range s.marks {
		entries[string(progressKey(name))] = marks.Append(nil)
	}
	for name, marks := range s.sending {
		entries[string(operatorKey(name))] = marks.Append(nil)
	}
	for name, read := range s.reads {
		entries[string(operatorKey(name))] = read.Append(nil)
	}
	if len(s.backlogs.Stages) > 0 {
		entries[string(wire.BacklogsKey())] = s.backlogs.Append(nil)
	}
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		if !bytes.Equal(entries[key], s.stored[key]) {
			migrate.Put(w, index, []byte(key), entries[key])
		}
	}
}
