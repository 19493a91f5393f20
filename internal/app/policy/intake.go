package policy

import "time"

// Round is one turn of a slot's work: it takes some records, and finishes their bundles.
type Round struct {
	// Quota is the most source records that the round could take, and Taken how many it did.
	Quota, Taken int
	Took         time.Duration
}

// FirstQuota is that of a slot that knows nothing yet of its user's code.
const FirstQuota = 1

// NextQuota is the most source records that the next round may take.
//
// An epoch can end only between rounds, so the quota follows the speed of the user's code, and
// keeps a round within the commit interval. A round that ran out of records says nothing about a larger one.
func NextQuota(last Round, commitInterval time.Duration) int {
	switch {
	case last.Took > commitInterval:
		return max(last.Quota/2, 1)
	case last.Took < commitInterval/3 && last.Taken == last.Quota:
		return 2 * last.Quota
	}
	return last.Quota
}
