package replay

import (
	"context"
	"fmt"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/kafka/conn"
	"github.com/weirstream/weir/internal/kafka/spec"
	"github.com/weirstream/weir/internal/letters/format"
	"github.com/weirstream/weir/internal/letters/order"
)

// Replay sends a letter's origin again, unless that has been done or the letter has been ended otherwise.
func (r *Run) Replay(ctx context.Context, l Letter, fix order.Fix) error {
	if open, err := r.isOpen(ctx, l, fix); !open {
		return err
	}
	origin := ledgerKey(l.Coordinates())
	switch {
	case r.taken[origin] && fix.Changes(): // The person has seen this letter too, so the correction is for it.
		return r.add(ctx, nil, ended{Letter: l, entry: entry{Action: Replayed}.with(fix)})
	case r.taken[origin]:
		r.Tally.Shared++
		return nil
	}
	if err := r.checkSiblings(origin); err != nil {
		return r.refuse(err, l)
	}
	record, attempt, err := r.prepare(ctx, l.Letter, fix)
	if err != nil {
		return r.refuse(err, l)
	}
	return r.add(ctx, record, ended{Letter: l, entry: entry{Action: Replayed, To: record.Topic, Attempt: attempt, ofOrigin: true}.with(fix)})
}

// checkSiblings refuses an origin whose replay would undo or repeat the end of another of its letters.
func (r *Run) checkSiblings(origin string) error {
	if e, sent := r.ledger.endings[origin]; sent {
		return Refusal{SiblingEnded, fmt.Errorf("its origin was replayed with a correction, for the letter %s; resume this one, or discard it if that has mended it too", e.letter)}
	}
	keys := r.ledger.byOrigin[origin]
	if len(keys) == 0 || r.Force {
		return nil
	}
	if err := r.ledger.NoticeAll(r.All); err != nil {
		return err
	}
	for _, key := range keys {
		e := r.ledger.endings[key]
		if _, failedAgain := r.ledger.successors[key]; !failedAgain || e.Action == Discarded {
			return Refusal{SiblingEnded, fmt.Errorf("the letter %s has the same origin and was %s, and a replay would send its element again; resume this one, or use --force", e.letter, e.Action)}
		}
	}
	return nil
}

// prepare returns the record to send for a letter, and which attempt that is.
func (r *Run) prepare(ctx context.Context, l format.Letter, fix order.Fix) (_ *kgo.Record, attempt int, err error) {
	if l.Coordinates().Topic == "" {
		return nil, 0, Refusal{NoSource, format.ErrNoSource}
	}
	if l.Omitted {
		if l, err = r.complete(ctx, l); err != nil {
			return nil, 0, err
		}
	}
	if l.Replays >= r.MaxAttempts {
		return nil, 0, Refusal{AttemptLimit, fmt.Errorf("its origin, first at %v, failed again after replay %d, and the limit is %d", l.First, l.Replays, r.MaxAttempts)}
	}
	if l, err = fix.OnSource(l); err != nil {
		return nil, 0, refusalOf(err)
	}
	origin, err := l.Replay()
	if err != nil {
		return nil, 0, Refusal{NoSource, err}
	}
	name := r.To
	if name == "" {
		name = origin.Topic
	}
	to, err := r.destination(ctx, name)
	if err != nil {
		return nil, 0, err
	}
	if err := to.checkSize(origin); err != nil {
		return nil, 0, err
	}
	if to.compacted && origin.Key == nil {
		return nil, 0, Refusal{KeyRequired, fmt.Errorf("its origin has no key, which the compacted topic %s requires", to.Name)}
	}
	if !r.KeepTimestamps {
		origin.Timestamp = spec.NoTimestamp
	}
	if err := origin.CheckTimestamp(); err != nil {
		return nil, 0, Refusal{BadTimestamp, fmt.Errorf("%w; replay it without --keep-timestamps", err)}
	}
	record := conn.ToKgo(origin, to.Name)
	record.Partition = to.partition(origin)
	return record, l.Replays + 1, nil
}

// partition keeps the order of keyless records from one source partition.
func (d destination) partition(origin *spec.Record) int32 {
	switch {
	case origin.Topic == d.Name && origin.Partition >= 0 && int(origin.Partition) < d.Partitions:
		return origin.Partition
	case origin.Key == nil:
		return max(origin.Partition, 0) % int32(d.Partitions)
	}
	return int32(conn.Partition(origin.Key, d.Partitions))
}
