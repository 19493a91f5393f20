package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/model/window"
	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/test/faults/check"
)

// awaitRelaying reads the inboxes from now on, until the hub has moved a watermark in each of the others.
func (j *job) awaitRelaying(ctx context.Context) error {
	reader, err := check.NewReaderAtEnd(j.kafka.brokers, j.topic("shuffle"))
	if err != nil {
		return err
	}
	defer reader.Close()
	ctx, cancel := context.WithTimeoutCause(ctx, stallLimit, errTimedOut)
	defer cancel()
	seen := make(inboxes, j.version.slots)
	for err == nil && len(seen.unrelayed()) > 0 {
		fetchErr := reader.Poll(ctx, func(r *kgo.Record) { err = errors.Join(err, seen.note(int(r.Partition), r.Value)) })
		if ctx.Err() != nil {
			return fmt.Errorf("waiting for relayed watermarks in the slots %v: %w", seen.unrelayed(), errors.Join(context.Cause(ctx), fetchErr))
		}
	}
	return err
}

// inboxes has what each slot's has got since its last watermark that did not come through the hub.
type inboxes []struct {
	// first has the time of the first summary on each shuffle edge, and moved is set if one has had a later time since.
	first map[uint32]window.Time
	moved bool
}

func (all inboxes) note(slot int, record []byte) error {
	if slot == wire.Hub || slot >= len(all) {
		return nil
	}
	in := &all[slot]
	frames, err := wire.Unpack(record, len(all))
	for err == nil && frames.More() {
		var f wire.Frame
		if err = frames.Next(&f); err != nil {
			break
		}
		switch f.Kind {
		case wire.FrameMark:
			in.first, in.moved = nil, false
		case wire.FrameSummary:
			if in.first == nil {
				in.first = map[uint32]window.Time{}
			}
			if first, ok := in.first[f.Edge]; ok {
				in.moved = in.moved || f.Summary.Marks[0].Time > first
			} else {
				in.first[f.Edge] = f.Summary.Marks[0].Time
			}
		}
	}
	if err != nil {
		return fmt.Errorf("a record in the inbox of slot %d: %w", slot, err)
	}
	return nil
}

// unrelayed returns the slots for which the hub has not been seen to move a watermark.
func (all inboxes) unrelayed() (slots []int) {
	for slot, in := range all {
		if slot != wire.Hub && !in.moved {
			slots = append(slots, slot)
		}
	}
	return slots
}
