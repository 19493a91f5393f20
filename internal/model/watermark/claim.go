package watermark

import "github.com/weirstream/weir/internal/model/window"

// A partition that has had nothing but strays cannot tell by itself whether they are
// mistakes or the stream is wholly in the future. It therefore makes a claim, and
// follows its times only once a survey of all the inputs that it is combined with
// finds none in the present. Likewise distant times are followed only if none is near:
// a stream whose clock is a few seconds off has its own strays.
//
// A claim travels as the reach of a mark, and is stored as the partition's watermark.
// It is written as a time before the year -140,000. That is a true watermark, which
// closes no window, and being the lowest it is the last reach that Combine hides.

const (
	// claimDelay gives ordinary records that follow the first strays time to arrive.
	claimDelay = 2000
	// streamSpan is the least that a stream's times span. Strays from one wrong clock often span less.
	streamSpan = 1000

	latestClaimed = window.MaxTime / 4
	lastClaim     = window.MinTime + 2*latestClaimed + 1
)

// IsClaim reports whether t is a claim rather than a point in the stream.
func IsClaim(t window.Time) bool { return t > window.MinTime && t <= lastClaim }

// claim has the run's highest time, and in its lowest bit whether the run spans enough.
func (r Run) claim() window.Time {
	c := window.MinTime + 2*min(max(r.High, 1), latestClaimed)
	if r.High-r.Low >= streamSpan {
		c++
	}
	return c
}

// widenClaim adds a time to those that the run will claim. Near times displace distant
// ones, unless the stream gets from the first to the second in small steps.
func (r *Run) widenClaim(t, horizon window.Time) {
	near := !r.Distant && r.High <= horizon
	switch {
	case near && t > max(horizon, r.High.Add(skew)):
	case !near && t <= horizon && t.Add(skew) < r.Low:
		r.Low, r.High, r.Distant = t, t, false
	default:
		r.Low, r.High = min(r.Low, t), max(r.High, t)
		r.Distant = r.Distant || t > horizon
	}
}

func runOf(claim window.Time) Run {
	high, spans := (claim-window.MinTime)/2, (claim-window.MinTime)%2
	return Run{Count: 1, Low: high - spans*streamSpan, High: high, Last: high, Since: window.MinTime}
}

// Claims reports whether the partition has had strays and nothing else.
func (p *Partition) Claims() bool {
	return p.Watermark == window.MinTime && p.Run.Count > 0 && !p.HasFirst
}

// Stored returns the watermark or, in its place, the claim.
func (p *Partition) Stored() window.Time {
	if p.Claims() {
		return p.Run.claim()
	}
	return p.Watermark
}

// Resume continues from what Stored has returned.
func Resume(stored window.Time) Partition {
	if IsClaim(stored) {
		return Partition{Watermark: window.MinTime, Memory: Memory{Run: runOf(stored)}}
	}
	return Partition{Watermark: stored}
}

// RipeAt is from when CaughtUp is awaited, or window.MaxTime if it is not.
func (p *Partition) RipeAt() window.Time {
	if !p.Claims() || p.Run.Ripe {
		return window.MaxTime
	}
	return p.Run.Since.Add(claimDelay)
}

// CaughtUp says that the broker has shown nothing left to read, so no ordinary record is behind the strays.
func (p *Partition) CaughtUp(now window.Time) { p.Run.Ripe = p.Run.Ripe || now >= p.RipeAt() }

// Mark returns the partition's mark, given the last survey. A claim that is known to be
// false is kept back, since in a combined mark it would hide the input that refutes it.
func (p *Partition) Mark(idle bool, last Survey) Mark {
	m := Mark{Time: p.Watermark, Idle: idle}
	if p.Claims() && p.Run.Ripe && !last.refutes(p.Run) {
		m.Ahead = p.Run.claim() - window.MinTime
	}
	return m
}

// Survey is what the inputs that a partition is combined with show of where the stream is.
type Survey struct {
	// Some input has said nothing yet, is in the present or the past, or has followed its times into the future.
	silent, present, future bool
	// near is set if some input has followed or claims a time that is not past horizon.
	near    bool
	horizon window.Time

	nearClaims, distantClaims span
}

// span bounds some claimed times, if claimed is set.
type span struct {
	claimed   bool
	low, high window.Time
}

func (s *span) add(run Run) {
	if !s.claimed {
		*s = span{true, run.Low, run.High}
	}
	s.low, s.high = min(s.low, run.Low), max(s.high, run.High)
}

// claimsLike returns the claims that are on the same side of the horizon as run.
func (s *Survey) claimsLike(run Run) *span {
	if run.High <= s.horizon {
		return &s.nearClaims
	}
	return &s.distantClaims
}

func (s Survey) refutes(run Run) bool { return s.present || s.near && run.High > s.horizon }

// Agrees reports whether two surveys differ in nothing but when they were taken.
func (s Survey) Agrees(other Survey) bool {
	s.horizon = other.horizon
	return s == other
}

// Add takes the mark of one input.
func (s *Survey) Add(m Mark, now window.Time, rules Rules) {
	s.horizon = rules.horizon(now)
	switch reach := m.Reach(); {
	case m.Finished():
	case reach <= window.MinTime:
		s.silent = s.silent || !m.Idle
	case IsClaim(reach):
		run := runOf(reach)
		s.claimsLike(run).add(run)
		s.near = s.near || run.High <= s.horizon
	case reach <= rules.present(now):
		s.present = true
	default:
		s.future = true
		s.near = s.near || reach.Add(rules.OutOfOrder) <= s.horizon
	}
}

// AddInputs takes the marks of all that a tracker waits for.
func (s *Survey) AddInputs(t *Tracker, now window.Time, rules Rules) {
	for _, m := range t.marks {
		s.Add(m, now, rules)
	}
}

// Settle follows the partition's strays if the survey, which has its own mark, shows
// the stream to be wholly in the future. It reports whether it has.
func (p *Partition) Settle(s Survey, now window.Time, rules Rules) bool {
	claims := s.claimsLike(p.Run)
	wholly := !s.refutes(p.Run) && (s.future || !s.silent && claims.high-claims.low >= streamSpan)
	if !p.Claims() || !p.Run.Ripe || !wholly {
		return false
	}
	to := p.Run.High
	if rules.MaxJump > 0 && to-p.Run.Low > rules.MaxJump {
		to = p.Run.Low
	}
	// The partition may be idle already, and stays so until its next record.
	ceiling := p.Ceiling
	p.follow(to, rules.present(now), rules)
	p.Ceiling = ceiling
	return true
}

// awaitsSettling reports whether the partition is about to follow its own times, given that the other inputs are at t.
func (p *Partition) awaitsSettling(t, now window.Time, rules Rules) bool {
	if !p.Claims() {
		return false
	}
	var others Survey
	others.Add(Mark{Time: t}, now, rules)
	return others.future && !others.refutes(p.Run)
}

// Followed is the finding for a partition that Settle has moved, which has been read up to offset.
func (p *Partition) Followed(offset int64, rules Rules) Finding {
	return Finding{Followed, Reading{offset, p.Watermark.Add(rules.OutOfOrder)}}
}
