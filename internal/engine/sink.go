package engine

import (
	"fmt"

	"github.com/weirstream/weir/internal/kafka/spec"
	"github.com/weirstream/weir/internal/model/element"
	"github.com/weirstream/weir/internal/model/watermark"
	"github.com/weirstream/weir/internal/model/window"
	"github.com/weirstream/weir/internal/plan"
)

// sink writes records to a user's topic, in the epoch's transaction.
type sink struct {
	*node
	topic  string
	limit  int
	parsed element.Windowed
	record spec.Record
}

func newSink(n *node, spec *plan.Sink) *sink {
	return &sink{node: n, topic: spec.Topic, limit: n.slot.cfg.RecordLimits[spec.Topic]}
}

func (op *sink) receive(_ int, elem []byte) error {
	if err := op.Inputs[0].Windows.Parse(elem, &op.parsed); err != nil {
		return err
	}
	encoded, _, err := element.CutPrefixed(op.parsed.Body)
	if err != nil {
		return err
	}
	r := &op.record
	if err := r.Parse(encoded); err != nil {
		return err
	}
	if err := r.CheckTimestamp(); err != nil {
		return fmt.Errorf("a record%s cannot be written to topic %s: %w; correct its Timestamp, or clear it to use the wall clock", describeOrigin(r), op.topic, err)
	}
	if size := r.Size(); size > op.limit {
		return fmt.Errorf("a record of %d bytes%s is too large for topic %s, whose max.message.bytes is %d; raise that, or make an earlier step fail on such records",
			size, describeOrigin(r), op.topic, op.limit)
	}
	// Records without a key stay together, so that those of one source partition keep their order.
	lane := op.slot.cfg.Slot
	if r.Topic != "" && r.Partition >= 0 {
		lane = int(r.Partition)
	}
	op.slot.cfg.Outbox.Write(op.topic, lane, encoded)
	op.slot.sent += len(encoded)
	op.slot.dirty = true
	return nil
}

func describeOrigin(r *spec.Record) string {
	if r.Topic == "" {
		return ""
	}
	return fmt.Sprintf(" (from topic %q, partition %d, offset %d)", r.Topic, r.Partition, r.Offset)
}

func (*sink) advance(watermark.Mark) (window.Time, error) { return watermark.NoHold, nil }
