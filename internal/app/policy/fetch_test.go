package policy

import "testing"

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
