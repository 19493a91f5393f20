package policy

import (
	"testing"
	"time"
)

func TestTheQuotaFollowsTheSpeedOfTheUsersCode(t *testing.T) {
	const interval = 90 * time.Millisecond
	for _, c := range []struct {
		name string
		last Round
		want int
	}{
		{"a quick, full round doubles it", Round{Quota: 64, Taken: 64, Took: 29 * time.Millisecond}, 128},
		{"a quick round that ran out of records keeps it", Round{Quota: 64, Taken: 63, Took: time.Millisecond}, 64},
		{"a third of the interval keeps it", Round{Quota: 64, Taken: 64, Took: 30 * time.Millisecond}, 64},
		{"the whole interval keeps it", Round{Quota: 64, Taken: 64, Took: interval}, 64},
		{"a longer round halves it", Round{Quota: 64, Taken: 64, Took: interval + 1}, 32},
		{"so does a longer round with few source records", Round{Quota: 64, Taken: 0, Took: time.Second}, 32},
		{"it never reaches zero", Round{Quota: 1, Taken: 1, Took: time.Minute}, 1},
	} {
		if got := NextQuota(c.last, interval); got != c.want {
			t.Errorf("%s: got %d, want %d", c.name, got, c.want)
		}
	}
}
