package policy

import "testing"

func TestSlotsShareTheProcesssMemory(t *testing.T) {
	for _, c := range []struct{ slots, budget, cache int }{
		{1, 20 * mib, 32 * mib},
		{4, 16 * mib, 8 * mib},
		{16, 4 * mib, 4 * mib},
		{1024, mib, 4 * mib},
	} {
		if budget, cache := EpochBudget(c.slots), CacheBytes(c.slots); budget != c.budget || cache != c.cache {
			t.Errorf("with %d slots the budget is %d and the cache %d, want %d and %d", c.slots, budget, cache, c.budget, c.cache)
		}
	}
}
