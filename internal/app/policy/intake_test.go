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

func TestTheFetchLimitFollowsTheMemoryOfTheLastPoll(t *testing.T) {
	const kib = 1 << 10
	for _, c := range []struct {
		name                string
		limit, memory, want int
	}{
		{"a small, full poll doubles it", 64 * kib, 100 * kib, 128 * kib},
		{"a poll far below the limit keeps it", 256 * kib, 100 * kib, 256 * kib},
		{"it stops at a MiB", mib, 600 * kib, mib},
		{"a poll of middling size keeps it", 256 * kib, 2 * mib, 256 * kib},
		{"a poll that unpacks to more than 2 MiB halves it", 256 * kib, 2*mib + 1, 128 * kib},
		{"it stops at 64 KiB", 64 * kib, 50 * mib, 64 * kib},
	} {
		if got := NextFetch(c.limit, c.memory); got != c.want {
			t.Errorf("%s: got %d, want %d", c.name, got, c.want)
		}
	}
}
