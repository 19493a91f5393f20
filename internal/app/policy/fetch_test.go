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
		{"it goes below the first limit for input that is packed tightly", 64 * kib, 50 * mib, 32 * kib},
		{"it stops at 256 bytes", 256, 50 * mib, 256},
	} {
		if got := NextFetch(c.limit, c.memory, 2*mib); got != c.want {
			t.Errorf("%s: got %d, want %d", c.name, got, c.want)
		}
	}
}

func TestTheFetchLimitFollowsAShareThatShrinks(t *testing.T) {
	if got := NextFetch(mib, 0, 300_000); got != 200_000 {
		t.Errorf("got %d, want two thirds of the share, so that no ordinary answer counts as large", got)
	}
}
