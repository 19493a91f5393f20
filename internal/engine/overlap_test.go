package engine

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

// overlapped models a bundle of count calls, of which width run at once. It returns the sum of their times too.
func overlapped(count, width int, latency func() time.Duration) (took, feeding, busy time.Duration) {
	freeAt := make([]time.Duration, width)
	for range count {
		next, call := slices.Index(freeAt, slices.Min(freeAt)), latency()
		feeding, busy = freeAt[next], busy+call
		freeAt[next] += call
	}
	return slices.Max(freeAt), feeding, busy
}

func TestBundlesKeepOverlappingCallsBusyFromTheStart(t *testing.T) {
	const ms, width = time.Millisecond, 200
	r := rand.New(rand.NewPCG(1, 2))
	for _, c := range []struct {
		name    string
		latency func() time.Duration
		// longest bounds a bundle, since the slot cannot commit during one.
		longest time.Duration
	}{
		{"quick calls", func() time.Duration { return 5 * ms }, 150 * ms},
		{"calls of half the slice", func() time.Duration { return 50 * ms }, 300 * ms},
		{"calls far longer than the slice", func() time.Duration { return 5000 * ms }, 30_000 * ms},
		{"calls that vary", func() time.Duration { return 10*ms + time.Duration(r.Int64N(int64(80*ms))) }, 600 * ms},
		{"calls with a long tail", func() time.Duration { return time.Duration(r.ExpFloat64() * float64(50*ms)) }, 2500 * ms},
	} {
		z := newSizer(width, 10_000)
		var total, used, longest time.Duration
		for range 20 {
			took, feeding, busy := overlapped(z.size, width, c.latency)
			z.learnOverlapped(sample{z.size, took}, feeding, 100*ms)
			total, used, longest = total+took, used+busy/width, max(longest, took)
		}
		if share := float64(used) / float64(total); share < 0.75 || longest > c.longest {
			t.Errorf("%s: the calls were busy for %.2f of the time, and the longest bundle took %v", c.name, share, longest)
		}
	}
}

func TestBundlesShrinkWhenOverlappingCallsAreMadeOneByOne(t *testing.T) {
	z := newSizer(1000, 10_000)
	for range 3 {
		took, feeding, _ := overlapped(z.size, 1, func() time.Duration { return 50 * time.Millisecond })
		z.learnOverlapped(sample{z.size, took}, feeding, 100*time.Millisecond)
	}
	if z.size > 5 {
		t.Errorf("the size is %d", z.size)
	}
}
