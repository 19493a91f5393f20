package policy

import "time"

// mostLag is how long a follower that has caught up may then read without reaching the end, as after a large commit.
const mostLag = 2 * time.Second

// Pursuit decides whether a follower has caught up. The zero value has not.
//
// A number of offsets would not do, since a record may have ten bytes or half a million.
type Pursuit struct {
	caughtUp bool
	// behindSince is zero while the follower is at the end.
	behindSince time.Time
}

// CaughtUp takes how many offsets a fetch has left unread.
func (p *Pursuit) CaughtUp(unread int64, now time.Time) bool {
	switch {
	case unread <= 0:
		*p = Pursuit{caughtUp: true}
	case p.behindSince.IsZero():
		p.behindSince = now
	case now.Sub(p.behindSince) > mostLag:
		p.caughtUp = false
	}
	return p.caughtUp
}
