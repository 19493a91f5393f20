package scan

import (
	"context"
	"errors"
)

var errLeaderBehind = errors.New("the partition's leader does not yet show records that were committed")

// RecordsEnd returns the offset after the last committed record of a span, or its start if it has none.
// The span must end at or before the last stable offset.
//
// It looks back from the end in steps that double, so it reads little more than what follows that record.
func (t *Topic) RecordsEnd(ctx context.Context, partition int32, span Span) (int64, error) {
	for step := int64(2); span.Start < span.End; step *= 2 {
		tail := Span{max(span.End-step, span.Start), span.End}
		if end, err := t.readThrough(ctx, partition, tail); err != nil || end > tail.Start {
			return end, err
		}
		span.End = tail.Start
	}
	return span.Start, nil
}

// readThrough is RecordsEnd by reading all of the span.
func (t *Topic) readThrough(ctx context.Context, partition int32, span Span) (end int64, err error) {
	for end = span.Start; err == nil && span.Start < span.End; {
		err = t.retry(ctx, func() error {
			records, beyond, err := t.Head(ctx, partition, span)
			if err != nil {
				return err
			}
			span.Start = span.End - beyond
			if len(records) > 0 {
				end = records[len(records)-1].Offset + 1
			} else if beyond > 0 {
				// To take this for the end would cut a read short.
				return t.at(partition, span.Start, errLeaderBehind)
			}
			return nil
		})
	}
	return end, err
}
