package stored

import (
	"fmt"
	"slices"
	"testing"

	"github.com/weirstream/weir/internal/model/window"
	"github.com/weirstream/weir/internal/state"
	"github.com/weirstream/weir/internal/wire"
)

// swept is a sweep over entries at some times, which it does not delete.
type swept struct {
	Sweep
	f *fixture
}

func newSwept(t *testing.T, times ...window.Time) *swept {
	s := &swept{f: newFixture(t)}
	for _, at := range times {
		s.insert(at)
	}
	s.f.restart()
	s.Sweep = NewSweep(s.f.view, wire.SpaceWork.Timeline(operator))
	return s
}

func (s *swept) insert(at window.Time) {
	id := s.f.ids.Next()
	s.f.view.Insert(wire.RestrictionKey{Operator: operator, Due: at, ID: id}.Append(nil), fmt.Append(nil, id))
}

// want runs the sweep for at most some entries, and checks the ids of those that it visits and what it leaves.
func (s *swept) want(through window.Time, most int, ids string, interrupted bool, next window.Time) {
	s.f.t.Helper()
	visited := ""
	got, err := s.Run(through, func() bool { return len(visited) >= most }, func(e state.Entry) (bool, error) {
		visited += string(e.Value)
		return true, nil
	})
	if err != nil || visited != ids || got != interrupted || s.Next() != next {
		s.f.t.Fatalf("it visited %q, was interrupted: %t, and is at %d (%v); want %q, %t and %d", visited, got, s.Next(), err, ids, interrupted, next)
	}
}

func TestASweepVisitsEachEntryOnceAsItsTimeComes(t *testing.T) {
	s := newSwept(t, 20, -5, 10, 10, 10)
	s.want(-6, 9, "", false, -5)
	s.want(10, 2, "23", true, 10)
	s.want(10, 9, "45", false, 20)
	s.insert(15)
	s.Note(15)
	s.want(window.MaxTime, 9, "61", false, Never)
}

func TestASweepWithNothingDueAsksNoStore(t *testing.T) {
	s := newSwept(t, slices.Repeat([]window.Time{10}, 50)...)
	s.want(0, 9, "", false, 10)
	before := s.f.store.scans
	s.want(9, 9, "", false, 10)
	if s.f.view.Cached() || s.f.store.scans != before {
		t.Errorf("it scanned %d times; everything is cached: %t", s.f.store.scans-before, s.f.view.Cached())
	}
}

func TestAnEntryThatTheVisitRefusesComesAgain(t *testing.T) {
	s := newSwept(t, 1, 1, 2)
	interrupted, err := s.Run(5, func() bool { return false }, func(e state.Entry) (bool, error) { return string(e.Value) != "2", nil })
	if !interrupted || err != nil {
		t.Fatalf("it was interrupted: %t (%v)", interrupted, err)
	}
	s.want(5, 9, "23", false, Never)
}
