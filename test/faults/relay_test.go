package main

import (
	"slices"
	"testing"

	"github.com/weirstream/weir/internal/model/watermark"
	"github.com/weirstream/weir/internal/model/window"
	"github.com/weirstream/weir/internal/wire"
)

func TestOnlyASummaryThatMovesAfterTheLastDirectMarkShowsRelaying(t *testing.T) {
	seen := make(inboxes, 6)
	send := func(slot int, times ...window.Time) {
		p := wire.NewPacker(wire.Hub, func(record []byte) {
			if err := seen.note(slot, record); err != nil {
				t.Fatal(err)
			}
		})
		for _, at := range times {
			if at < 0 {
				p.Mark(7, watermark.Mark{Time: -at})
			} else {
				p.Summary(7, watermark.Summary{Marks: []watermark.Mark{{Time: at}}})
			}
		}
		p.Flush()
	}
	// A negative time stands for a direct mark.
	send(1, -1, 2, 3)
	send(2, 2, 2)
	send(3, 1, 2, -3)
	send(4, -1, -2)
	if got, want := seen.unrelayed(), []int{2, 3, 4, 5}; !slices.Equal(got, want) {
		t.Errorf("the slots %v are unrelayed, and should be %v", got, want)
	}
}

func TestARunRelaysForHalfOfItsFaultsAndAtItsEnd(t *testing.T) {
	for _, n := range []int{12, 21, 23, 357} {
		relaying := 0
		for fault := range n {
			if relaysAt(fault, n) {
				relaying++
			}
		}
		if relaysAt(0, n) || !relaysAt(n-1, n) || relaying < n*45/100 || relaying > n*55/100 {
			t.Errorf("%d of %d faults relay, the first: %v, the last: %v", relaying, n, relaysAt(0, n), relaysAt(n-1, n))
		}
	}
}
