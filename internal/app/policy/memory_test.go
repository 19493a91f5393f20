package policy

import "testing"

func TestSlotsShareWhatEpochsMayWrite(t *testing.T) {
	for slots, want := range map[int]int{1: 20 * mib, 4: 16 * mib, 16: 4 * mib, 1024: mib} {
		if got := EpochBudget(slots); got != want {
			t.Errorf("with %d slots the budget is %d, want %d", slots, got, want)
		}
	}
	for memory, want := range map[Memory]int{256 * mib: 4 * mib, 0: 8 * mib, 4096 * mib: 16 * mib} {
		shares := memory.Divide(4, 2)
		if got, halved := shares.Fit(16*mib, 4), shares.Fit(8*mib, 4); got != want || halved != want/2 {
			t.Errorf("with %d bytes of memory the budget is %d, and %d after a time-out; want %d", memory, got, halved, want)
		}
	}
}

func TestTheCacheGrowsWithTheBudgetAndIsSharedByTheOwnedSlots(t *testing.T) {
	for _, c := range []struct {
		memory      Memory
		owned, want int
	}{
		{0, 0, 40 * mib},
		{0, 1, 40 * mib},
		{0, 4, 10 * mib},
		{0, 16, 11 * mib / 2},
		{256 * mib, 4, 5 * mib},
		{256 * mib, 1024, mib},
		{1024 * mib, 4, 34 * mib},
	} {
		if got := c.memory.Divide(c.owned, 2).Cache; got != c.want {
			t.Errorf("a budget of %d gives each of %d slots a cache of %d, want %d", c.memory, c.owned, got, c.want)
		}
	}
}

func TestTheSharesLeaveHalfTheBudgetToTheCollector(t *testing.T) {
	for _, memory := range []Memory{0, LeastMemory, 512 * mib, 700 * mib, 1 << 30, 64 << 30} {
		for owned := 1; owned <= 1024 && int64(owned)*LeastPerSlot <= memory.Total(owned); owned++ {
			const readers, polls = 2, 3
			s := memory.Divide(owned, readers)
			if sum := owned*(s.Cache+s.Spool+readers*polls*s.Poll) + s.Store + s.Fetched + s.Work; int64(sum) > memory.Total(owned)/2 {
				t.Fatalf("with %d slots, %+v add up to %d of %d", owned, s, sum, memory.Total(owned))
			}
		}
	}
}

func TestFollowersShareTheFetchedRecordsAndNothingElse(t *testing.T) {
	want, got := Memory(0).Divide(4, 2), Memory(0).DivideFollowing(4, 2, 8)
	if want.Poll /= 2; got != want {
		t.Errorf("with as many followers as readers the shares are %+v, want %+v", got, want)
	}
}
