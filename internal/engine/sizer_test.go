package engine

import (
	"slices"
	"testing"
	"time"
)

// cost is what a bundle of a stage takes.
type cost struct{ fixed, each time.Duration }

func TestTheSizeOfBundlesFollowsWhatElementsCostAndNotWhatBundlesCost(t *testing.T) {
	const ms, most = time.Millisecond, 10_000
	fast := cost{each: time.Microsecond}
	for _, c := range []struct {
		name        string
		before, now cost
		least, most int
	}{
		{"quick code", fast, fast, most, most},
		{"slow elements", cost{0, 10 * ms}, cost{0, 10 * ms}, 9, 11},
		{"elements slower than the slice", cost{0, time.Second}, cost{0, time.Second}, 1, 1},
		{"a cost for each bundle", cost{50 * ms, time.Microsecond}, cost{50 * ms, time.Microsecond}, most, most},
		{"one that is longer than the slice", cost{time.Second, 0}, cost{time.Second, 0}, most, most},
		{"both", cost{20 * ms, ms}, cost{20 * ms, ms}, 75, 85},
		{"both, and elements get as long as the bundle costs", cost{500 * ms, 10 * ms}, cost{500 * ms, 10 * ms}, 45, 55},
		{"quick code that turns slow", fast, cost{0, 10 * ms}, 9, 11},
		{"slow code that turns quick", cost{0, time.Second}, fast, most, most},
		{"quick code that begins to pay for each bundle", fast, cost{time.Second, time.Microsecond}, most, most},
		{"slow elements that turn into a cost for each bundle", cost{0, time.Second}, cost{time.Second, 0}, most, most},
		{"a cost for each bundle that turns into slow elements", cost{time.Second, 0}, cost{0, 50 * ms}, 2, 2},
	} {
		z := newSizer(1, most)
		var sizes []int
		for _, phase := range []cost{c.before, c.now} {
			for range 40 {
				sizes = append(sizes, z.size)
				z.learn(sample{z.size, phase.fixed + time.Duration(z.size)*phase.each}, 100*ms)
			}
		}
		last := slices.Sorted(slices.Values(sizes[60:]))
		if usual := last[len(last)/2]; usual < c.least || usual > c.most || last[len(last)-1] > 2*c.most {
			t.Errorf("%s: want mostly %d to %d and never twice that, got %v", c.name, c.least, c.most, sizes)
		}
	}
}

func TestLightTrafficDoesNotShrinkBundles(t *testing.T) {
	z := newSizer(1000, 1000)
	for range 20 {
		z.learn(sample{1, 50 * time.Millisecond}, 100*time.Millisecond)
	}
	if z.size != 1000 {
		t.Errorf("the size is %d", z.size)
	}
}
