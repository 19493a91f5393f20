package process

import (
	"testing"
	"time"
)

func TestOnlyWorkThatIsSlowTwiceEarnsALongRest(t *testing.T) {
	var pace rest
	var got [4]time.Duration
	for i, took := range []time.Duration{time.Millisecond, time.Minute, time.Second, time.Second} {
		got[i] = pace.after(took)
	}
	if want := [4]time.Duration{0, 10 * time.Millisecond, 10 * time.Second, 10 * time.Second}; got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}
