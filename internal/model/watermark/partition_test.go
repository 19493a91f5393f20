package watermark

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/weirstream/weir/internal/model/window"
)

const (
	second window.Time = 1000
	minute             = 60 * second
	hour               = 60 * minute
	year               = 8760 * hour
	today              = 56 * year
)

// reading is a partition with its clock and its rules.
type reading struct {
	Partition
	now    window.Time
	rules  Rules
	offset int64
	strays []int64
}

func newReading(rules Rules) *reading {
	return &reading{Partition: Resume(window.MinTime), now: today, rules: rules}
}

func (r *reading) read(times ...window.Time) {
	for _, t := range times {
		if f := r.Observe(Reading{r.offset, t}, r.now, r.rules); f.Stray() {
			r.strays = append(r.strays, f.Offset)
		}
		r.offset++
	}
}

// rest lets the partition catch up, and settles it beside the given inputs.
func (r *reading) rest(others ...Mark) {
	r.now += claimDelay
	r.CaughtUp(r.now)
	var s Survey
	for _, m := range append(others, r.Mark(false, Survey{})) {
		s.Add(m, r.now, r.rules)
	}
	r.Settle(s, r.now, r.rules)
}

func (r *reading) want(t *testing.T, watermark window.Time) {
	t.Helper()
	if r.Watermark != watermark {
		t.Fatalf("after %d records the watermark is %v, want %v", r.offset, r.Watermark, watermark)
	}
}

func steps(from, step window.Time, n int) (times []window.Time) {
	for i := range n {
		times = append(times, from+window.Time(i)*step)
	}
	return times
}

func TestWhichTimesAreStrays(t *testing.T) {
	const past = today - 2*year
	jump := Rules{MaxJump: hour}
	for name, c := range map[string]struct {
		rules     Rules
		times     []window.Time
		strays    []int64
		watermark window.Time
	}{
		"far ahead, in a backfill":   {Rules{}, []window.Time{past, past + 180*year, past + hour}, []int64{1}, past + hour},
		"just ahead, in a backfill":  {Rules{}, []window.Time{past, today + 2*second}, []int64{1}, past},
		"the first records":          {Rules{}, []window.Time{today + hour, today + year, past}, []int64{0, 1}, past},
		"within a second":            {Rules{}, []window.Time{today + second}, nil, today + second},
		"within MaxAhead":            {Rules{MaxAhead: hour}, []window.Time{today + hour, today + hour + 1}, []int64{1}, today + hour},
		"beyond every window":        {Rules{}, []window.Time{past, today * 1e6}, []int64{1}, past},
		"a jump with no bound":       {Rules{}, []window.Time{past, past + year}, nil, past + year},
		"a jump":                     {jump, []window.Time{past, past + hour, past + year, past + 2*hour}, []int64{2}, past + 2*hour},
		"a jump that comes first":    {jump, []window.Time{past + year, past, past + 1}, []int64{0}, past + 1},
		"a jump that comes second":   {jump, []window.Time{past, past + year, past + 1}, []int64{1}, past + 1},
		"OutOfOrder is not the jump": {Rules{MaxJump: minute, OutOfOrder: hour}, steps(past, minute, 3), nil, past + 2*minute - hour},
	} {
		t.Run(name, func(t *testing.T) {
			r := newReading(c.rules)
			r.read(c.times...)
			r.rest()
			r.want(t, c.watermark)
			if !slices.Equal(r.strays, c.strays) {
				t.Errorf("the strays are at %v, want %v", r.strays, c.strays)
			}
		})
	}
}

func TestStraysLeaveTheWatermarkWhereTheOtherRecordsPutIt(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		r, at, highest := newReading(Rules{}), today-window.Time(random.Int64N(int64(year)))-hour, window.MinTime
		for range 200 {
			for random.IntN(3) == 0 {
				r.read(r.now + 2*second + window.Time(random.Int64N(1<<random.IntN(60))))
			}
			r.want(t, highest)
			at += window.Time(random.IntN(1000))
			r.read(at)
			highest = at
			r.rest()
			if random.IntN(10) == 0 {
				r.Partition = Resume(r.Stored())
			}
		}
	}
}

func TestALongRunOfStraysIsTheStream(t *testing.T) {
	for name, c := range map[string]struct {
		rules  Rules
		to     window.Time
		length int
	}{"ahead of the clock": {Rules{}, today + year, aheadRun}, "after a gap": {Rules{MaxJump: hour}, today - year, jumpRun}} {
		t.Run(name, func(t *testing.T) {
			r := newReading(c.rules)
			r.read(today-2*year, today-2*year)
			r.read(steps(c.to, second, c.length-1)...)
			r.want(t, today-2*year)
			r.read(c.to + year/2)
			last := c.to + window.Time(c.length-2)*second
			r.want(t, last)
			r.read(last + minute)
			r.want(t, last+minute)
		})
	}
}

func TestASlowStreamWhoseClockHasGoneAheadTrailsByOneRecord(t *testing.T) {
	r := newReading(Rules{})
	r.read(today)
	for i := range 5 {
		r.now += minute
		r.read(r.now + 5*second)
		if i > 0 {
			r.want(t, r.now-minute+5*second)
		}
	}
}

func TestAStreamThatIsSlightlyAheadIsStillGuarded(t *testing.T) {
	r := newReading(Rules{})
	r.read(today+10*second, today+11*second)
	r.rest()
	r.want(t, today+11*second)
	r.now += hour
	r.read(r.now+10*second, r.now+55*minute)
	r.want(t, r.now+10*second)
}

func TestAClaimIsFollowedOnlyIfTheWholeStreamIsInTheFuture(t *testing.T) {
	const future = today + 70*year
	claimOf := func(at window.Time) Mark {
		return Mark{Time: window.MinTime, Ahead: Run{Low: at, High: at}.claim() - window.MinTime}
	}
	one, two := []window.Time{future}, []window.Time{future - minute, future}
	for name, c := range map[string]struct {
		times    []window.Time
		others   []Mark
		followed bool
	}{
		"two times":                        {two, nil, true},
		"one time":                         {one, nil, false},
		"a burst":                          {steps(future, 1, 20), nil, false},
		"one here and another elsewhere":   {one, []Mark{claimOf(future - minute)}, true},
		"the same time elsewhere":          {one, []Mark{claimOf(future)}, false},
		"an input that has gone there":     {one, []Mark{{Time: future}}, true},
		"an input in the present":          {two, []Mark{{Time: today}}, false},
		"an idle input in the past":        {two, []Mark{{Time: today - year, Idle: true}}, false},
		"an input that has not yet spoken": {two, []Mark{Start}, false},
		"an empty input and an ended one":  {two, []Mark{{Time: window.MinTime, Idle: true}, Final}, true},
	} {
		for _, restarts := range []bool{false, true} {
			r := newReading(Rules{})
			for _, at := range c.times {
				r.read(at)
				if restarts && len(c.times) <= 2 {
					r.Partition = Resume(r.Stored())
				}
			}
			r.rest(c.others...)
			if got := r.Watermark == future; got != c.followed || !got && r.Watermark != window.MinTime {
				t.Errorf("%s, restarts %t: the watermark is %v", name, restarts, r.Watermark)
			}
		}
	}
}

func TestAPartitionThatIsMovedAlongNeverFollowsItsStrays(t *testing.T) {
	r := newReading(Rules{})
	for range 3 {
		r.read(steps(today+year, minute, aheadRun-1)...)
		r.now += minute
		r.MoveTo(r.now, r.now, r.rules)
		r.rest()
		r.want(t, r.now-claimDelay)
	}
}

func TestTheLogGetsTheFirstFindingsOfEachMinuteAndACountOfTheRest(t *testing.T) {
	var q LogQuota
	logged := 0
	for range 1000 {
		if _, ok := q.Take(Finding{Kind: Ahead}, today); ok {
			logged++
		}
	}
	if unlogged, ok := q.Take(Finding{Kind: Followed}, today); logged != 10 || !ok || unlogged != 990 {
		t.Errorf("%d were logged; the next kind: %t, with %d unlogged", logged, ok, unlogged)
	}
	if _, ok := q.Take(Finding{Kind: Ahead}, today+minute); !ok {
		t.Error("nothing is logged a minute later")
	}
}
