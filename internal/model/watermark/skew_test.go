package watermark

import (
	"testing"

	"github.com/weirstream/weir/internal/model/window"
)

const farOff = today + 180*year

func claimTo(high window.Time) Mark {
	return Mark{Time: window.MinTime, Ahead: Run{Low: high - second, High: high}.claim() - window.MinTime}
}

func TestAStreamWithASkewedClockFollowsNoDistantStray(t *testing.T) {
	const a, b = today + 5*second, today + 7*second
	for name, c := range map[string]struct {
		times     []window.Time
		others    []Mark
		watermark window.Time
	}{
		"it comes first":                 {[]window.Time{farOff, a, b}, nil, b},
		"it comes in between":            {[]window.Time{a, farOff, b}, nil, b},
		"it comes last":                  {[]window.Time{a, b, farOff}, nil, b},
		"it makes no stream of one time": {[]window.Time{a, farOff}, nil, window.MinTime},
		"another input has followed":     {[]window.Time{farOff}, []Mark{{Time: b}}, window.MinTime},
		"another input claims":           {[]window.Time{farOff, farOff + hour}, []Mark{claimTo(b)}, window.MinTime},
		"another input claims it":        {[]window.Time{a, b}, []Mark{claimTo(farOff)}, b},
		"a stream that moves on is kept": {steps(a, minute, 5), nil, a + 4*minute},
	} {
		for _, restarts := range []bool{false, true} {
			r := newReading(Rules{})
			for _, at := range c.times {
				r.read(at)
				if restarts {
					r.Partition = Resume(r.Stored())
				}
			}
			r.rest(c.others...)
			if r.Watermark != c.watermark {
				t.Errorf("%s, restarts %t: the watermark is %v, want %v", name, restarts, r.Watermark, c.watermark)
			}
		}
	}
}

func TestADistantClaimBesideASkewedStreamIsKeptBackAndHoldsNoWindow(t *testing.T) {
	r, stream := newReading(Rules{IdleTimeout: minute}), Mark{Time: today + 10*second}
	r.read(farOff)
	r.rest(stream)
	var s Survey
	s.Add(stream, r.now, r.rules)
	if m := r.Mark(false, s); m != Start {
		t.Errorf("the mark is %+v, which would hide the stream from other slots", m)
	}
	r.MoveTo(stream.Time, r.now, r.rules)
	r.want(t, stream.Time)
}

func TestASlowStreamSomeMinutesAheadIsFollowed(t *testing.T) {
	r := newReading(Rules{})
	r.read(r.now + 2*minute)
	r.now += 5 * minute
	last := r.now + 2*minute
	r.read(last)
	r.rest()
	r.want(t, last)
}

func TestAnIdlePartitionIsNotMovedPastTheStraysThatItIsGetting(t *testing.T) {
	const past, timeout = today - 2*year, 30 * second
	for name, c := range map[string]struct {
		maxJump window.Time
		times   []window.Time
		settles bool
		to      window.Time
		want    window.Time
	}{
		"a clock that is less ahead":   {0, []window.Time{past, today + 5*second}, false, today + 50*second, today + 5*second},
		"and then a distant stray":     {0, []window.Time{past, today + 5*second, farOff}, false, today + 50*second, today + 5*second},
		"a claim that it has followed": {0, []window.Time{today + 5*second}, true, today + 50*second, today + 5*second},
		"a shorter jump":               {hour, []window.Time{past, past, past + 2*hour}, false, past + year, past + 2*hour},
		"strays beyond the others":     {0, []window.Time{past, farOff}, false, today + 50*second, today + 50*second},
	} {
		t.Run(name, func(t *testing.T) {
			r := newReading(Rules{IdleTimeout: timeout, MaxJump: c.maxJump})
			r.read(c.times...)
			if c.settles {
				r.rest(Mark{Time: c.to})
			}
			for _, r.now = range []window.Time{r.now, today + timeout - 1} {
				r.MoveTo(c.to, r.now, r.rules)
				r.want(t, c.want)
			}
			r.MoveTo(c.to, today+timeout, r.rules)
			r.want(t, c.to)
		})
	}
}

func TestABurstThatTheClockHasPassedIsFollowedToItsEnd(t *testing.T) {
	const from = today + 5*second
	for name, c := range map[string]struct {
		rules Rules
		burst []window.Time
		want  window.Time
	}{
		"in order":               {Rules{}, steps(from, second, 10), from + 9*second},
		"out of order":           {Rules{}, []window.Time{from, from + 9*second, from + second}, from + 9*second},
		"around a distant stray": {Rules{}, []window.Time{from, farOff, from + 9*second}, from + 9*second},
		"its end is still ahead": {Rules{}, []window.Time{from, from + hour}, from},
		"its end is a jump":      {Rules{MaxJump: 10 * second}, []window.Time{from, from + 30*second}, from},
	} {
		t.Run(name, func(t *testing.T) {
			r := newReading(c.rules)
			r.read(today, today)
			r.read(c.burst...)
			r.now += minute
			r.read(r.now + 5*second)
			r.want(t, c.want)
		})
	}
}
