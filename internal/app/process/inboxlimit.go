package process

import (
	"github.com/weirstream/weir/internal/app/admin"
	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/internal/kafka/spec"
)

var _ engine.LimitedOutbox = (*outbox)(nil)

// InboxRecordLimit implements engine.LimitedOutbox. A shuffle record holds many elements,
// so on a topic that was made by hand it may be too large though each of them would fit.
func (o *outbox) InboxRecordLimit() int { return inboxRecordLimit(o.topics) }

func inboxRecordLimit(t admin.Topics) int { return max(t.Shuffle.Room()-new(spec.Record).Size(), 1) }
