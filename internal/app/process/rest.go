package process

import "time"

// rest paces work that only informs people, so that it takes at most a tenth of the time.
type rest struct{ last time.Duration }

// after goes by the quicker of the last two turns. One slow turn, as through an outage, does not show that there is much to do.
func (r *rest) after(took time.Duration) time.Duration {
	quicker := min(took, r.last)
	r.last = took
	return 10 * quicker
}
