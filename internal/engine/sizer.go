package engine

import "time"

// sizer chooses the size of a stage's bundles. It takes a bundle to cost a fixed time, such as
// a write to a database at its end, and a time for each element. Only the second is a reason for small bundles.
type sizer struct {
	// size is the most elements in the next bundle.
	size, most int
	fixed      time.Duration

	last sample
	// untilProbe counts the bundles before one of twice the size.
	untilProbe int
}

// sample is what one bundle has cost.
type sample struct {
	count int
	took  time.Duration
}

const (
	// mostGrowth bounds the harm of an estimate that is wrong.
	mostGrowth = 4
	// probeEvery is how often a size that time limits is doubled for one bundle, since only two sizes tell the costs apart.
	probeEvery = 8
)

func newSizer(first, most int) sizer { return sizer{size: first, most: most} }

// elementTime is how long the elements of a bundle should take: what the fixed cost leaves of the slice, but no less than that cost.
func (z *sizer) elementTime(slice time.Duration) time.Duration { return max(slice-z.fixed, z.fixed) }

// learn takes the cost of a bundle.
func (z *sizer) learn(now sample, slice time.Duration) {
	small, large := z.last, now
	if small.count > large.count {
		small, large = large, small
	}
	if small.count > 0 && 2*large.count >= 3*small.count {
		each := (large.took - small.took) / time.Duration(large.count-small.count)
		z.fixed = max(small.took-max(each, 0)*time.Duration(small.count), 0)
	}
	z.fixed, z.last = min(z.fixed, now.took), now

	fits := z.most
	if varying := now.took - z.fixed; varying > 0 {
		fits = int(min(float64(now.count)*float64(z.elementTime(slice))/float64(varying), float64(z.most)))
	}
	z.resize(fits, now.count)
	if fits >= 2*now.count || now.count < z.size {
		return // The next bundle differs anyway, or the input is what limits it.
	}
	z.untilProbe--
	if z.untilProbe < 0 {
		z.size, z.untilProbe = min(2*z.size, z.most), probeEvery
	}
}

// resize follows a bundle of count elements, by whose cost so many would fit.
func (z *sizer) resize(fits, count int) {
	switch {
	case fits < count:
		z.size = max(fits, 1)
	case fits > z.size:
		z.size = max(z.size, min(fits, mostGrowth*count))
	}
}
