package policy

import (
	"slices"
	"testing"
	"time"
)

func TestASlotsFilesGoOnceItHasBeenAnothersForTheGrace(t *testing.T) {
	both, first := []int{0, 1}, []int{0}
	unowned := Unowned{}
	for _, step := range []struct {
		second   int64
		what     string
		holdings Holdings
		want     []int
	}{
		{0, "not in the group yet", Holdings{Stored: both}, nil},
		{100, "still not", Holdings{Stored: both}, nil},
		{101, "one slot is another's", Holdings{both, first, true}, nil},
		{130, "just within the grace", Holdings{both, first, true}, nil},
		{131, "it has come back", Holdings{both, both, true}, nil},
		{132, "it has moved again", Holdings{both, first, true}, nil},
		{161, "the copy is evicted", Holdings{Stored: both}, nil},
		{162, "and is back", Holdings{both, first, true}, nil},
		{192, "the grace is over", Holdings{both, first, true}, []int{1}},
		{193, "the files are gone", Holdings{first, first, true}, nil},
	} {
		if got := unowned.Due(step.holdings, time.Unix(step.second, 0), 30*time.Second); !slices.Equal(got, step.want) {
			t.Errorf("%s: the files of %v go, want %v", step.what, got, step.want)
		}
	}
}
