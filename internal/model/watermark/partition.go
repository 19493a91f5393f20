package watermark

import (
	"cmp"

	"github.com/weirstream/weir/internal/model/window"
)

// A partition's watermark follows the event times of its records, and can never go
// back. One wrong time would thus make all later records late. So a time that is
// ahead of the clock, or jumps too far, is a stray: its record is delivered, but the
// watermark stays. It follows only once the strays turn out to be the stream itself.

// Rules say how event times move a partition's watermark. All are in milliseconds.
type Rules struct {
	// OutOfOrder is how far the watermark stays behind the highest time that it follows.
	OutOfOrder window.Time
	// MaxAhead is how far a time may be ahead of the clock. Zero means a second.
	MaxAhead window.Time
	// MaxJump is how far a time may be ahead of the highest before it. Zero means any distance.
	MaxJump window.Time
	// IdleTimeout is for how long after a stray more like it are expected.
	IdleTimeout window.Time
}

const (
	defaultMaxAhead = 1000
	// skew is the most by which a stream is ahead if only its producer's clock is off.
	// Such a stream is live, and needs the same care as one that is not ahead.
	skew = 60_000

	// So many strays in a row are the stream. Real gaps are common, and a real move into the future is not.
	aheadRun, jumpRun = 1000, 100
)

// present is the latest time that is not ahead of the clock.
func (r Rules) present(now window.Time) window.Time {
	return now.Add(cmp.Or(r.MaxAhead, defaultMaxAhead))
}

// horizon is the latest time that a skewed clock explains. Times up to it are near, and later ones distant.
func (r Rules) horizon(now window.Time) window.Time { return r.present(now).Add(skew) }

// Partition is the watermark of one partition of a source.
type Partition struct {
	Watermark window.Time
	Memory
}

// Memory is what a partition knows of its latest times. Losing it only delays the watermark.
type Memory struct {
	// Lead is how far past the present a time may be, because the watermark has followed one there.
	Lead window.Time
	Run  Run
	// Ceiling outlasts a run, which ends whenever the partition is moved.
	Ceiling Ceiling
	// First is the partition's first time, while HasFirst is set. Under MaxJump it waits for a second to be compared with.
	First    Reading
	HasFirst bool
}

// Run is the strays since the last time that was not one.
type Run struct {
	Count           int64
	Low, High, Last window.Time
	// Since is when, by the clock, the first was read.
	Since window.Time
	// Ripe is set once the run may be claimed to be the stream.
	Ripe bool
	// Distant is set if High was so when it was read. It is lost at a restart, and the clock then decides.
	Distant bool
}

// Ceiling is the time of a recent stray. Strays do not keep a partition from going idle, but
// they may be its stream, whose next records would be late if it were moved past them.
type Ceiling struct {
	// Until is when, by the clock, Time stops being recent.
	Time, Until window.Time
}

// note takes a stray's time, unless that is distant and would replace a near one.
func (c *Ceiling) note(t, now window.Time, rules Rules) {
	if horizon := rules.horizon(now); t <= horizon || c.Time > horizon || now >= c.Until {
		*c = Ceiling{Time: t, Until: now.Add(rules.IdleTimeout)}
	}
}

// Reading is the event time of the record at an offset.
type Reading struct {
	Offset int64
	Time   window.Time
}

// Kind is what a partition has made of a time.
type Kind uint8

// The kinds of Finding.
const (
	Ordinary Kind = iota
	// Ahead is a stray that is ahead of the clock, and Jump one that is too far ahead of the times before it.
	Ahead
	Jump
	// Followed says that the watermark has gone after the strays.
	Followed
)

// Finding is a record, and what its time was taken for.
type Finding struct {
	Kind Kind
	Reading
}

// Stray reports whether the record's time has left the watermark where it was.
func (f Finding) Stray() bool { return f.Kind == Ahead || f.Kind == Jump }

// Observe takes the time of the partition's next record. Unless the finding is
// Ordinary it names a record: this one or, under MaxJump, the partition's first.
func (p *Partition) Observe(r Reading, now window.Time, rules Rules) Finding {
	present := rules.present(now)
	if r.Time > window.Global.Last() {
		return Finding{Ahead, r} // No window has such a time, so no number of them is followed.
	}
	if r.Time > present && r.Time > present.Add(max(p.Lead, leadAt(p.Watermark, present))) {
		return p.hold(Finding{Ahead, r}, aheadRun, now, rules)
	}
	if rules.MaxJump > 0 && p.Watermark == window.MinTime {
		if !p.HasFirst {
			p.Memory = Memory{First: r, HasFirst: true}
			return Finding{}
		}
		// The earlier of the two is safe to follow, and the later is judged by it.
		earlier := p.First
		if earlier.Time > r.Time {
			earlier, r = r, earlier
		}
		p.follow(earlier.Time, present, rules)
	}
	if p.jumps(r.Time, rules) {
		return p.hold(Finding{Jump, r}, jumpRun, now, rules)
	}
	p.follow(r.Time, present, rules)
	return Finding{}
}

// leadAt is how far past the present times may be in a stream that has come to t.
func leadAt(t, present window.Time) window.Time {
	switch {
	case t <= present:
		return 0
	case t <= present+skew:
		return skew
	}
	return window.MaxTime
}

func (p *Partition) jumps(t window.Time, rules Rules) bool {
	return rules.MaxJump > 0 && t > p.Watermark.Add(rules.OutOfOrder).Add(rules.MaxJump)
}

func (p *Partition) follow(t, present window.Time, rules Rules) {
	lead := p.Lead
	if p.raise(t.Add(-rules.OutOfOrder)) {
		lead = leadAt(t, present)
	}
	p.Memory = Memory{Lead: lead}
}

func (p *Partition) raise(to window.Time) bool {
	to = min(to, window.Global.Last())
	if to <= p.Watermark || to <= lastClaim {
		return false
	}
	p.Watermark = to
	return true
}

// hold adds a stray to the run, which becomes the stream at the given length.
func (p *Partition) hold(stray Finding, length int64, now window.Time, rules Rules) Finding {
	run, t, present := &p.Run, stray.Time, rules.present(now)
	switch {
	case run.Count == 0:
		*run = Run{Low: t, High: t, Since: now, Distant: t > rules.horizon(now)}
	case run.Count+1 >= length:
		// One of two neighbours may be a stray even among the strays.
		p.follow(min(run.Last, t), present, rules)
		return Finding{Followed, stray.Reading}
	case p.Watermark > window.MinTime && run.Low <= present && !p.jumps(run.Low, rules):
		// The clock has reached an earlier stray, and nothing else has come: the producer's clock is ahead.
		for _, earlier := range [...]window.Time{run.High, run.Last, run.Low} {
			if earlier <= present && !p.jumps(earlier, rules) {
				p.raise(earlier.Add(-rules.OutOfOrder))
				break
			}
		}
		run.Low = t
	}
	run.Count++
	run.Last = t
	if p.Watermark == window.MinTime {
		run.widenClaim(t, rules.horizon(now))
	} else {
		run.Low, run.High = min(run.Low, t), max(run.High, t)
	}
	p.Ceiling.note(t, now, rules)
	return stray
}

// MoveTo raises the watermark of an idle partition to where the other inputs are, or to its Ceiling,
// and reports whether it has moved. That ends a run: the other inputs show where the stream is.
func (p *Partition) MoveTo(t, now window.Time, rules Rules) bool {
	if p.awaitsSettling(t, now, rules) {
		return false
	}
	if now < p.Ceiling.Until {
		t = min(t, p.Ceiling.Time.Add(-rules.OutOfOrder))
	}
	if !p.raise(t) {
		return false
	}
	p.Memory = Memory{Lead: p.Lead, Ceiling: p.Ceiling}
	return true
}
