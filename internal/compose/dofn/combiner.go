package dofn

import (
	"cmp"
	"slices"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/weirstream/weir/internal/compose/failure"
)

// Combiner merges a step's accumulators for Beam's Combine.
type Combiner struct{ Aggregate }

// Setup must come first.
func (c *Combiner) Setup() error { return c.setup() }

const (
	// leastHistory is the size up to which a share's history is never replaced by the encoding of its value.
	leastHistory = 1 << 10
	// mostTries is with how many of a group's largest shares another is tried, and with how many of its latest.
	mostTries = 3
	// mostShares bounds the work and the state of a group whose merges all fail.
	mostShares = 1000
)

// Merge never panics. If the user's function does, the two accumulators are kept apart.
func (c *Combiner) Merge(a, b Partial) Partial {
	switch {
	case a.count == 0:
		return b
	case b.count == 0:
		return a
	}
	if a.apart == nil && b.apart == nil {
		if merged, err := c.join(a.share, b.share); err == nil {
			return Partial{share: merged}
		}
		a.share, b.share = c.restored(a.share), c.restored(b.share)
	}
	if a.count < b.count {
		a, b = b, a
	}
	a.share = a.sealed()
	placed := a.shares()
	for _, s := range b.shares() {
		placed = c.place(placed, s.sealed())
		slices.SortStableFunc(placed, func(x, y share) int { return cmp.Compare(y.weight(), x.weight()) })
		placed = trim(placed)
	}
	if len(placed) == 1 {
		return Partial{share: placed[0]}
	}
	return Partial{placed[0], placed[1:]}
}

// place merges a sealed share with the first of some others that takes it, in either order, or else adds it to them.
func (c *Combiner) place(placed []share, s share) []share {
	for i, other := range placed {
		if i >= mostTries && i < len(placed)-mostTries {
			continue
		}
		merged, err := c.join(other, s)
		if err != nil {
			merged, err = c.join(s, other)
		}
		if err == nil {
			merged.cause = other.cause
			placed[i] = merged.sealed()
			return placed
		}
		placed[i], s = other.blamed(err), s.blamed(err)
	}
	return append(placed, s)
}

// trim gives up the accumulators of the shares that are too many, and counts their elements in a last one.
func trim(shares []share) []share {
	for len(shares) > mostShares {
		i := len(shares) - mostTries - 1
		surplus := shares[i]
		shares = slices.Delete(shares, i, i+1)
		if last := &shares[len(shares)-1]; last.isLost() {
			last.count, last.encodedOrigin = last.count+surplus.count, nil
		} else {
			surplus.history = nil
			shares = append(shares, surplus)
		}
	}
	return shares
}

// join may change the values of both shares, whether it succeeds or not.
func (c *Combiner) join(a, b share) (share, error) {
	first, err := c.open(a)
	if err != nil {
		return share{}, err
	}
	second, err := c.open(b)
	if err != nil {
		return share{}, err
	}
	merged := share{count: a.count + b.count, by: &c.Aggregate}
	if !c.flat {
		if len(b.history) > 1 {
			if b = b.sealed(); b.isLost() {
				return share{}, decodeCause(b.cause)
			}
		}
		// A history of one may be shared by an element's windows. It has no room to append to.
		merged.history, merged.historySize = append(a.history, b.history[0]), a.historySize+len(b.history[0]) //nolint:gocritic // a is not used again.
	}
	if merged.value, err = c.call(first, second); err != nil {
		return share{}, err
	}
	if !c.flat && merged.historySize > max(leastHistory, len(merged.history[0])) {
		// If the value cannot be encoded now, it may be after a later merge.
		if short := merged.sealed(); !short.isLost() {
			merged.history, merged.historySize = short.history, 0
		}
	}
	return merged, nil
}

func (c *Combiner) call(a, b beam.T) (merged beam.T, err error) {
	returned := false
	defer func() {
		if !returned {
			err = failure.Recovered(c.Name, recover())
		}
	}()
	merged, returned = c.declared.Merge(a, b), true
	if merged == nil {
		return nil, failure.NilOutputError{}
	}
	return merged, nil
}

// restored returns a share as it was before a join that has failed.
func (c *Combiner) restored(s share) share {
	if c.flat || s.value == nil {
		return s
	}
	var err error
	s.by = &c.Aggregate
	for i, data := range s.history {
		var next beam.T
		if next, err = c.values.Decode("the group's accumulator", data); err == nil && i > 0 {
			next, err = c.call(s.value, next)
		}
		if err != nil {
			return s.lost(err)
		}
		s.value = next
	}
	return s
}
