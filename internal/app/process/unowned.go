package process

import (
	"context"
	"log/slog"
	"time"

	"github.com/weirstream/weir/internal/app/policy"
	"github.com/weirstream/weir/internal/state"
)

// keepRemovingUnowned removes the local files of the slots that the process has neither owned nor followed for the grace, until ctx ends.
func keepRemovingUnowned(ctx context.Context, members *membership, follows *follows, disk *state.Disk, grace time.Duration, log *slog.Logger) {
	ticker := time.NewTicker(grace / 6)
	defer ticker.Stop()
	unowned, warned := policy.Unowned{}, false
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		var held policy.Holdings
		var err error
		if held.Stored, err = disk.Stored(); err == nil {
			followed := follows.slots() // First, since a slot that comes is owned before it ceases to be followed.
			held.Owned, held.Member = members.owned()
			held.Owned = append(held.Owned, followed...)
			for _, slot := range unowned.Due(held, time.Now(), grace) {
				if err = disk.Remove(ctx, slot); err != nil {
					break
				}
				log.Debug("removed the local files of a slot that has moved", "slot", slot)
			}
		}
		// The slots report a store that has failed. This only costs room, and is tried again.
		if err != nil && ctx.Err() == nil && !warned {
			warned = true
			log.Warn("cannot remove the local files of slots that have moved", "cause", err)
		}
	}
}
