package process

import (
	"context"
	"errors"
	"log/slog"
	"testing"

	"github.com/weirstream/weir/internal/state"
)

func TestAFollowerGoesOnAfterItHasAskedForARebuild(t *testing.T) {
	log := slog.New(slog.DiscardHandler)
	disk, err := state.OpenDisk(t.TempDir(), log)
	if err != nil {
		t.Fatal(err)
	}
	defer disk.Close(false)
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	attempts, rebuilds := 0, 0
	f := &follower{partitions: slotPartitions{log: log}, disk: disk, report: func(int64, bool) {}, damaged: func(error) { rebuilds++ }}
	err = f.repeat(ctx, func(context.Context) (bool, error) {
		if attempts++; attempts == 3 {
			stop()
		}
		return false, &state.DamageError{Err: errors.New("a wrong checksum")}
	})
	if err != nil || attempts != 3 || rebuilds != 1 {
		t.Errorf("it has ended with %v after %d attempts and %d rebuilds, want a third attempt after one rebuild", err, attempts, rebuilds)
	}
}
