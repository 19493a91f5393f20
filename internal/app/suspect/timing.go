package suspect

import (
	"math/rand/v2"
	"time"
)

// timing has every duration of the package, so that a test can shorten them.
type timing struct {
	// A slot stays careful for at least leastCareful, and until it has written busyNotes notes or mostCareful has passed.
	leastCareful, mostCareful time.Duration
	// headStart is how long the other slots may work before a quiet time, so that they get somewhere in each start.
	headStart time.Duration
	// A quiet time is at least leastQuiet, and no more than twice mostQuiet.
	leastQuiet, mostQuiet time.Duration
	// firstBeat is when a call that is alone first notes how long it has lasted.
	firstBeat time.Duration
	// hold is how long a conviction stays uncommitted while no call of its step has returned.
	hold time.Duration
	// linger is how long a call that has passed its time limit is still waited for.
	linger time.Duration
	// patience is how long calls wait for each other before they run together after all.
	patience time.Duration
	// lastPatience takes its place for a call whose death may convict, so that a slow one is not blamed for what ran beside it.
	lastPatience time.Duration
}

var usualTiming = timing{
	leastCareful: time.Minute, mostCareful: 10 * time.Minute, headStart: 250 * time.Millisecond, leastQuiet: 750 * time.Millisecond, mostQuiet: 10 * time.Second,
	firstBeat: 100 * time.Millisecond, hold: 2 * time.Second, linger: 5 * time.Second, patience: 30 * time.Second, lastPatience: 5 * time.Minute,
}

const busyNotes = 250

// quiet returns a time that is long beside the call, so that whatever else kills the process
// will far more likely do so before the call than in it. It is random, in case that has a rhythm.
func (t timing) quiet(ran time.Duration) time.Duration {
	least := min(max(t.leastQuiet, 10*ran), t.mostQuiet)
	return least + rand.N(least)
}
