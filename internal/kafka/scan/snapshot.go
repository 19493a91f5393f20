package scan

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

// Snapshot is the offsets that a topic had at one moment, to be read once.
type Snapshot struct {
	// Held lists the partitions in which a transaction stayed open. Each ends before that transaction's first record.
	Held []int32

	topic       *Topic
	cursors     []*cursor
	done, total int64
}

// cursor is the unread part of a partition: the fetched records, then the offsets from next to end.
type cursor struct {
	partition     int32
	fetched       []*kgo.Record
	at, next, end int64
}

// Snapshot takes the partitions' high watermarks, and waits up to timeout for
// the transactions below them to end. A committed record can lie behind an open one.
func (t *Topic) Snapshot(ctx context.Context, timeout time.Duration) (*Snapshot, error) {
	high, err := t.offsets(ctx, (*kadm.Client).ListEndOffsets)
	if err != nil {
		return nil, err
	}
	partitions := slices.Sorted(maps.Keys(high))
	s := &Snapshot{topic: t}
	var stable map[int32]int64
	for deadline := time.Now().Add(timeout); ; {
		if stable, err = t.offsets(ctx, (*kadm.Client).ListCommittedOffsets); err != nil {
			return nil, err
		}
		s.Held = slices.DeleteFunc(slices.Clone(partitions), func(p int32) bool { return stable[p] >= high[p] })
		if len(s.Held) == 0 || !time.Now().Before(deadline) {
			break
		}
		if err := pause(ctx); err != nil {
			return nil, err
		}
	}
	start, err := t.offsets(ctx, (*kadm.Client).ListStartOffsets)
	if err != nil {
		return nil, err
	}
	for _, p := range partitions {
		if end := min(high[p], stable[p]); start[p] < end {
			s.cursors = append(s.cursors, &cursor{partition: p, at: start[p], next: start[p], end: end})
			s.total += end - start[p]
		}
	}
	return s, nil
}

// Progress counts the offsets that have been read, and all of them.
func (s *Snapshot) Progress() (done, total int64) { return s.done, s.total }

// Records yields each partition's records in order, merged with the others' by timestamp. An error is the last item.
func (s *Snapshot) Records(ctx context.Context) iter.Seq2[*kgo.Record, error] {
	return func(yield func(*kgo.Record, error) bool) {
		for {
			var first *cursor
			for _, c := range s.cursors {
				if err := s.fill(ctx, c); err != nil {
					yield(nil, err)
					return
				}
				if len(c.fetched) > 0 && (first == nil || c.fetched[0].Timestamp.Before(first.fetched[0].Timestamp)) {
					first = c
				}
			}
			if first == nil {
				s.done = s.total
				return
			}
			record := first.fetched[0]
			s.done += record.Offset + 1 - first.at
			first.at, first.fetched = record.Offset+1, first.fetched[1:]
			if !yield(record, nil) {
				return
			}
		}
	}
}

// fill fetches until the cursor has a record or is at its end.
func (s *Snapshot) fill(ctx context.Context, c *cursor) error {
	for len(c.fetched) == 0 && c.next < c.end {
		records, next, err := s.topic.fetch(ctx, c.partition, c.next)
		switch {
		case errors.Is(err, kerr.OffsetOutOfRange):
			err = fmt.Errorf("the records were deleted during the read; run it again: %w", err)
		case err == nil && next == c.next: // A new leader can be behind for a moment.
			err = errors.New("the partition has become shorter during the read; run it again")
		}
		if err != nil {
			return s.topic.at(c.partition, c.next, err)
		}
		c.fetched, c.next = slices.DeleteFunc(records, func(r *kgo.Record) bool { return r.Offset >= c.end }), next
	}
	return nil
}
