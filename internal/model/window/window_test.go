package window

import (
	"math"
	"testing"

	"pgregory.net/rapid"
)

func TestAddStopsAtTheEndsOfTime(t *testing.T) {
	for _, c := range [][3]Time{
		{5, -7, -2}, {MaxTime, 1, MaxTime}, {MinTime, -1, MinTime},
		{MaxTime, math.MaxInt64, MaxTime}, {MinTime, math.MinInt64, MinTime}, {MinTime, math.MaxInt64, MaxTime},
	} {
		if got := c[0].Add(c[1]); got != c[2] {
			t.Errorf("%d + %d = %d, want %d", c[0], c[1], got, c[2])
		}
	}
}

func TestEveryWindowExpiresBeforeTheFinalWatermark(t *testing.T) {
	if got := (Strategy{Lateness: 5}).Expiry(Window{0, 10}); got != 14 {
		t.Errorf("[0, 10) with a lateness of 5 expires after %d, want 14", got)
	}
	if got := (Strategy{Lateness: math.MaxInt64}).Expiry(Global); got >= MaxTime {
		t.Errorf("the global window expires after %v", got)
	}
}

func TestTheSideWindowIsTheEarliestThatHoldsTheMainWindowsEnd(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		size := Time(rapid.IntRange(1, 50).Draw(t, "size"))
		fn, period := Fn{Kind: FixedWindows, Size: size}, size
		if rapid.Bool().Draw(t, "sliding") {
			period = Time(rapid.IntRange(1, int(size)).Draw(t, "period"))
			fn = Fn{Kind: SlidingWindows, Size: size, Period: period}
		}
		main := Window{End: Time(rapid.IntRange(1, 500).Draw(t, "end"))}
		got := fn.SideWindow(main)
		if got.End-got.Start != size || got.Start%period != 0 || got.Start > main.Last() || got.Last() < main.Last() || got.Last()-period >= main.Last() {
			t.Fatalf("%v maps a window that ends at %d to [%d, %d)", fn, main.End, got.Start, got.End)
		}
	})
}

// The texts of window functions are stored in the manifest, so a change would refuse every existing application.
func TestWindowFunctionsKeepTheirNames(t *testing.T) {
	for want, fn := range map[string]Fn{
		"global":                  {},
		"fixed(10ms)":             {Kind: FixedWindows, Size: 10},
		"sliding(10ms every 5ms)": {Kind: SlidingWindows, Size: 10, Period: 5},
		"sessions(10ms)":          {Kind: SessionWindows, Size: 10},
	} {
		if got := (Strategy{Fn: fn}).String(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
