package scan

import (
	"context"
	"errors"
	"slices"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

// Span is the offsets from Start up to, but without, End.
type Span struct{ Start, End int64 }

// Spans returns what a reader of committed records can reach now, by partition.
func (t *Topic) Spans(ctx context.Context) ([]Span, error) {
	start, err := t.offsets(ctx, (*kadm.Client).ListStartOffsets)
	if err != nil {
		return nil, err
	}
	end, err := t.offsets(ctx, (*kadm.Client).ListCommittedOffsets)
	if err != nil {
		return nil, err
	}
	spans := make([]Span, len(t.leaders))
	for p := range spans {
		spans[p] = Span{start[int32(p)], end[int32(p)]}
	}
	return spans, nil
}

// Head returns the first committed records of a span, one fetch of them, and the number of the span's
// offsets after that fetch. It returns no record only if the span has none. Deleted records are passed over.
func (t *Topic) Head(ctx context.Context, partition int32, span Span) (records []*kgo.Record, beyond int64, err error) {
	for len(records) == 0 && span.Start < span.End {
		var next int64
		records, next, err = t.fetch(ctx, partition, span.Start)
		if errors.Is(err, kerr.OffsetOutOfRange) {
			if start, listErr := t.offsets(ctx, (*kadm.Client).ListStartOffsets); listErr == nil && start[partition] > span.Start {
				next, err = start[partition], nil
			}
		}
		if err != nil {
			return nil, 0, t.at(partition, span.Start, err)
		}
		if next == span.Start { // A new leader can be behind for a moment.
			break
		}
		span.Start = next
		records = slices.DeleteFunc(records, func(r *kgo.Record) bool { return r.Offset >= span.End })
	}
	return records, max(span.End-span.Start, 0), nil
}
