package stored

import (
	"cmp"
	"slices"

	"github.com/weirstream/weir/internal/model/window"
	"github.com/weirstream/weir/internal/state"
	"github.com/weirstream/weir/internal/wire"
)

// Sessions knows which windows each key has, so that a new one can be merged with those it overlaps.
//
// A key's list is one entry while it is short, which is nearly always. Past
// that, its earliest windows move to entries of their own, in the order of
// their ends, so that a key with very many sessions costs no more for each element.
type Sessions struct {
	state    *state.View
	operator uint32
	open     map[string]*SessionList
	order    []*SessionList
	key      []byte
}

const listedSessions = 64

// SessionList is the windows of one key. It is valid until the next Save.
type SessionList struct {
	stateKey []byte
	key      wire.SessionsKey // stateKey, taken apart
	value    wire.Sessions
}

// NewSessions opens the sessions of an operator.
func NewSessions(view *state.View, operator uint32) *Sessions {
	return &Sessions{state: view, operator: operator, open: map[string]*SessionList{}}
}

// Of opens a key's list.
func (s *Sessions) Of(key []byte) (_ *SessionList, err error) {
	s.key = wire.SessionsKey{Operator: s.operator, Key: wire.UserKey{Bytes: key}}.Append(s.key[:0])
	if l, ok := s.open[string(s.key)]; ok {
		return l, nil
	}
	l := &SessionList{stateKey: slices.Clone(s.key)}
	if l.key, err = wire.ParseSessionsKey(l.stateKey); err != nil {
		return nil, err
	}
	if stored := s.state.Get(s.key); stored != nil {
		if l.value, err = wire.ParseSessions(stored); err != nil {
			return nil, err
		}
	}
	s.open[string(s.key)], s.order = l, append(s.order, l)
	return l, nil
}

func (l *SessionList) olderKey(w window.Window) []byte {
	return wire.OlderSessionKey{Of: l.key, Window: w}.Append(nil)
}

// find returns the place of the first listed window that ends after t.
func (l *SessionList) find(t window.Time) int {
	i, _ := slices.BinarySearchFunc(l.value.Windows, t+1, func(w window.Window, t window.Time) int { return cmp.Compare(w.End, t) })
	return i
}

// Overlapping returns the windows of a list that overlap w.
func (s *Sessions) Overlapping(l *SessionList, w window.Window) (found []window.Window, err error) {
	if l.value.Unlisted > 0 && w.Start < l.value.UnlistedEnd {
		lo, hi := l.key.Older().From(w.Start + 1)
		s.state.Each(lo, hi, func(e state.Entry) bool {
			var older wire.OlderSessionKey
			if older, err = wire.ParseOlderSessionKey(e.Key); err != nil || older.Window.Start >= w.End {
				return false
			}
			found = append(found, older.Window)
			return true
		})
	}
	listed := l.value.Windows
	for i := l.find(w.Start); i < len(listed) && listed[i].Start < w.End; i++ {
		found = append(found, listed[i])
	}
	return found, err
}

// Add adds a window that overlaps none of the list's.
func (s *Sessions) Add(l *SessionList, w window.Window) {
	v := &l.value
	v.Windows = slices.Insert(v.Windows, l.find(w.Start), w)
	if len(v.Windows) <= listedSessions {
		return
	}
	first := v.Windows[0]
	s.state.Insert(l.olderKey(first), nil)
	if v.Unlisted == 0 || first.End > v.UnlistedEnd {
		v.UnlistedEnd = first.End
	}
	v.Unlisted++
	v.Windows = slices.Delete(v.Windows, 0, 1)
}

// Remove removes a window that the list has.
func (s *Sessions) Remove(l *SessionList, w window.Window) {
	v := &l.value
	if i := l.find(w.Start); i < len(v.Windows) && v.Windows[i] == w {
		v.Windows = slices.Delete(v.Windows, i, i+1)
		return
	}
	s.state.Delete(l.olderKey(w))
	v.Unlisted--
}

// Forget is Remove for a key whose list may not be open.
func (s *Sessions) Forget(key []byte, w window.Window) error {
	l, err := s.Of(key)
	if err == nil {
		s.Remove(l, w)
	}
	return err
}

// Save writes the open lists to the state, and closes them.
func (s *Sessions) Save() {
	for _, l := range s.order {
		if len(l.value.Windows) == 0 && l.value.Unlisted == 0 {
			s.state.Delete(l.stateKey)
		} else {
			s.state.Put(l.stateKey, l.value.Append(nil))
		}
	}
	clear(s.open)
	clear(s.order)
	s.order = s.order[:0]
}
