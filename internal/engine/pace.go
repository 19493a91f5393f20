package engine

import (
	"slices"
	"time"
)

// Stopwatch is how a slot learns what its user's code costs. It only decides where bundles
// and rounds end, so any readings that never go back give the same results.
type Stopwatch interface {
	// Elapsed is the time since some fixed moment.
	Elapsed() time.Duration
	// Stopping reports whether the slot's next epoch is its last.
	Stopping() bool
}

// RoughStopwatch is a Stopwatch with a reading that is cheap enough to be taken for each element.
type RoughStopwatch interface {
	Stopwatch
	// Roughly is an Elapsed that may be a few milliseconds old.
	Roughly() time.Duration
}

// untimed is the Stopwatch for which all code is free.
type untimed struct{}

func (untimed) Elapsed() time.Duration { return 0 }
func (untimed) Stopping() bool         { return false }

const (
	// shortestSlice keeps a tiny commit interval from making backlogs of ordinary work.
	shortestSlice = 20 * time.Millisecond
	// stopWithin is how long a round goes on once the slot is stopping. A slot that is handed over has a second to commit.
	stopWithin = 300 * time.Millisecond
	// A round is overlong after three slices, but no sooner than this, since a busy machine alone can delay it.
	leastOverlong = time.Second
)

// pace keeps the time of a round: the records that a slot is given, and the Advance that follows them.
type pace struct {
	Stopwatch
	// slice is about how long a stage works before it lets the round end.
	slice time.Duration

	// started is when the round's first bundle began, if timing is set.
	started time.Duration
	timing  bool
	// inner adds up the bundles that have run inside the one in progress.
	inner time.Duration
	// admitting adds up the time for which bundles have waited before their first call; see admission.
	admitting time.Duration
	// hurried is set if the round must end with as little more work as can be.
	hurried bool
	// owed is set if the last Advance was hurried from its start, so that the next must come before any more input.
	owed bool
}

// Pace makes the slot end its rounds after about interval, however slow its stages are. It must come before any input.
func (s *Slot) Pace(watch Stopwatch, interval time.Duration) {
	s.pace = pace{Stopwatch: watch, slice: max(interval, shortestSlice)}
	for _, op := range s.stages {
		first := newSizer(min(op.overlap.width, s.cfg.BundleSize), s.cfg.BundleSize)
		op.elements, op.timerSizes = first, first
	}
}

// time runs a bundle, and returns how long that took without the bundles of later stages that its output has filled.
func (p *pace) time(run func()) time.Duration {
	start, outer := p.Elapsed(), p.inner
	if !p.timing {
		p.started, p.timing = start, true
	}
	p.inner = 0
	run()
	end := p.Elapsed()
	own := end - start - p.inner
	p.inner = outer + end - start
	p.hurried = p.hurried || end-p.started > stopWithin && p.Stopping()
	return own
}

// startAdvance lets the epoch be cut first, if the round's records have already cost a very long call.
func (p *pace) startAdvance() {
	p.owed = p.timing && p.Elapsed()-p.started > max(3*p.slice, leastOverlong)
	p.hurried = p.hurried || p.owed
}

func (p *pace) endRound() { p.timing, p.hurried, p.inner = false, false, 0 }

// deadline returns a function that reports whether a bundle has gone on for too long. The
// time counts from its first call, and so leaves out the bundle's start; limit is told how long that took.
func (p *pace) deadline(limit func(startUp time.Duration) time.Duration) func() bool {
	made := p.Elapsed() - p.admitting
	var first, longest time.Duration
	elapsed := p.Elapsed
	if rough, ok := p.Stopwatch.(RoughStopwatch); ok {
		elapsed = rough.Roughly
	}
	return func() bool {
		if longest == 0 {
			first = p.Elapsed() - p.admitting
			longest = limit(first - made)
			return false
		}
		now := elapsed() - p.admitting
		return now-first > longest || now-first > stopWithin && p.Stopping()
	}
}

// tired reports whether the stage has had its share of the round.
func (op *stage) tired() bool { return op.slot.pace.slice > 0 && op.spent >= op.slot.pace.slice/2 }

// behind reports whether the stage has input that it has had no time for.
func (op *stage) behind() bool { return op.waiting || !op.backlog.Empty() }

// mayRun reports whether the stage should start a bundle now. A quick one always finishes
// what it was given, since storing that would cost as much.
func (op *stage) mayRun() bool {
	if op.feedsABacklog() || op.pausing != nil && !op.pausing.outage.admits() {
		return false
	}
	return op.quick || !op.tired() && !op.slot.pace.hurried || op.mustFinish()
}

// mustFinish reports whether the stage may begin no backlog for lack of time. One that it has goes at the usual pace.
func (op *stage) mustFinish() bool {
	mixed := op.slot.cfg.Mixed
	return mixed != nil && op.backlog.Empty() && mixed()
}

func (op *stage) feedsABacklog() bool { return slices.ContainsFunc(op.later, (*stage).stopsFeeders) }

// blocked reports whether the node should make no more output in this round.
func (n *node) blocked() bool { return n.crowded() || n.yields() }

// crowded reports whether the stages that the node feeds have no time for more.
func (n *node) crowded() bool {
	for _, later := range n.later {
		if later.stopsFeeders() || later.tired() {
			return true
		}
	}
	return n.slot.pace.hurried
}

// Takes reports whether the source should be given a record now. Only a caller that has one may ask.
func (op *Source) Takes() bool {
	switch {
	case op.slot.pace.owed:
		return false
	case op.blocked():
		op.turn.refuse(op.node)
		return false
	}
	op.turn.deliver()
	return true
}

// rest gives every stage a new share.
func (s *Slot) rest() {
	for _, op := range s.stages {
		op.spent = 0
	}
}
