package stored

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/weirstream/weir/internal/model/watermark"
	"github.com/weirstream/weir/internal/model/window"
)

func TestTheEarliestHoldIsTheLeastThatIsNotReleased(t *testing.T) {
	type hold struct {
		at window.Time
		id uint64
	}
	for seed := range uint64(5) {
		f, random := newFixture(t), rand.New(rand.NewPCG(seed, 0))
		holds, neighbour := NewHolds(f.view, operator), NewHolds(f.view, operator+1)
		neighbour.Add(-100, f.ids.Next())
		var held []hold
		for step := range 400 {
			switch n := random.IntN(10); {
			case n == 0:
				f.restart()
				holds = NewHolds(f.view, operator)
			case n < 5 || len(held) == 0:
				held = append(held, hold{window.Time(random.IntN(11) - 5), f.ids.Next()})
				holds.Add(held[len(held)-1].at, f.ids.Last)
			default:
				i := random.IntN(len(held))
				holds.Release(held[i].at, held[i].id)
				held = slices.Delete(held, i, i+1)
			}
			want := watermark.NoHold
			for _, h := range held {
				want = min(want, h.at)
			}
			// Asking is a change too, so it is left out at times.
			if random.IntN(2) == 0 && holds.Earliest() != want {
				t.Fatalf("seed %d, step %d: the earliest of %v is %d", seed, step, held, holds.Earliest())
			}
		}
	}
}

func TestAHoldAtTheEndOfTimeStillHolds(t *testing.T) {
	f := newFixture(t)
	holds := NewHolds(f.view, operator)
	holds.Add(window.MaxTime, 1)
	if got := holds.Earliest(); got >= watermark.NoHold {
		t.Errorf("the hold is at %d", got)
	}
	holds.Release(window.MaxTime, 1)
	f.wantSpaces("")
}
