package stored

import (
	"bytes"
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/weirstream/weir/internal/model/window"
)

func TestSessionsAreFoundWhetherOrNotTheirListHasRoom(t *testing.T) {
	for _, key := range [][]byte{[]byte("k"), bytes.Repeat([]byte("k"), 600)} {
		f, random := newFixture(t), rand.New(rand.NewPCG(uint64(len(key)), 0))
		sessions := NewSessions(f.view, operator)
		var all []window.Window
		byEnd := func(a, b window.Window) int { return cmp.Compare(a.End, b.End) }
		for step := range 600 {
			if step%40 == 0 {
				sessions.Save()
				f.restart()
				sessions = NewSessions(f.view, operator)
			}
			list, err := sessions.Of(key)
			must(t, err)
			start := window.Time(random.IntN(2000) - 1000)
			w := window.Window{Start: start, End: start + 1 + window.Time(random.IntN(8))}
			got, err := sessions.Overlapping(list, w)
			must(t, err)
			overlaps := func(other window.Window) bool { return other.Start < w.End && w.Start < other.End }
			want := slices.DeleteFunc(slices.Clone(all), func(other window.Window) bool { return !overlaps(other) })
			slices.SortFunc(got, byEnd)
			slices.SortFunc(want, byEnd)
			if !slices.Equal(got, want) {
				t.Fatalf("step %d: %d overlaps %d, want %d", step, w, got, want)
			}
			for _, old := range got {
				sessions.Remove(list, old)
			}
			sessions.Add(list, w)
			all = append(slices.DeleteFunc(all, overlaps), w)
		}
		if len(all) < 2*listedSessions {
			t.Fatalf("only %d sessions are left", len(all))
		}
		for _, w := range all {
			must(t, sessions.Forget(key, w))
		}
		sessions.Save()
		f.wantSpaces("")
	}
}
