package process

import (
	"log/slog"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/internal/wire"
)

// setByHand has, by partition, the group's offsets in a source's topic that Weir has not committed.
type setByHand map[int32]int64

func findSetByHand(offsets map[int32]kadm.OffsetResponse) setByHand {
	found := setByHand{}
	for partition, o := range offsets {
		if o.Err == nil && o.At >= 0 && !wire.IsReport(o.Metadata) {
			found[partition] = o.At
		}
	}
	return found
}

// warn speaks if one of them differs from the position at which a slot goes on.
func (s setByHand) warn(log *slog.Logger, at engine.Position) {
	if offset, found := s[at.Partition]; found && offset != at.Offset {
		log.Warn("ignoring an offset that another tool has set in the group; to move a position, stop the application and use `weir app seek`",
			"topic", at.Topic, "partition", at.Partition, "group_offset", offset, "position", at.Offset)
	}
}
