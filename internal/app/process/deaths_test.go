package process

import (
	"context"
	"testing"
	"testing/synctest"
	"time"
)

func TestASlotThatMovesIsWatchedWhileItEndsItsBundle(t *testing.T) {
	for moves, want := range map[bool]time.Duration{false: 0, true: revocationGrace / 2} {
		synctest.Test(t, func(t *testing.T) {
			leaving, leave := context.WithCancel(t.Context())
			revoking, began := make(chan struct{}), time.Now()
			watched, _ := whileWatched(leaving, revoking)
			if moves {
				close(revoking)
			}
			leave()
			<-watched.Done()
			if got := time.Since(began); got != want {
				t.Errorf("a slot that moves (%t) is watched for %v more, want %v", moves, got, want)
			}
		})
	}
}
