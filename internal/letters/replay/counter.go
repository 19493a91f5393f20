package replay

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/kafka/scan"
)

// These are the most offsets that a Counter reads. It works in a pipeline's process, and keeps the ledger's entries in memory.
const longestLedger, longestTopic = 200_000, 1_000_000

// Counter follows how many letters of a topic are pending. Its zero value is ready. It reads
// only the new letters, unless the ledger has changed or old letters have been deleted.
type Counter struct {
	Pending int64
	// Oldest is the time of the oldest pending letter that has one, or zero.
	Oldest time.Time

	topicID     [16]byte
	ledger      *Ledger
	ledgerSpans []scan.Span
	// read has the offsets that are counted, by partition.
	read []scan.Span
}

// Update brings the count up to the topic's end, by the ledger of the usual name.
func (c *Counter) Update(ctx context.Context, client *kgo.Client, name string) error {
	topic, err := scan.Open(ctx, client, name)
	if err != nil {
		return err
	}
	spans, err := topic.Spans(ctx)
	if err != nil {
		return err
	}
	if err := checkLength(spans, longestTopic); err != nil {
		return err
	}
	if err := c.readLedger(ctx, client, LedgerTopic(name)); err != nil {
		return fmt.Errorf("the ledger %s: %w", LedgerTopic(name), err)
	}
	if id := topic.Identity().ID; id != c.topicID || !slices.EqualFunc(spans, c.read, func(a, b scan.Span) bool { return a.Start == b.Start }) {
		c.Pending, c.Oldest, c.topicID, c.read = 0, time.Time{}, id, nil
		for _, span := range spans {
			c.read = append(c.read, scan.Span{Start: span.Start, End: span.Start})
		}
	}
	for partition, span := range spans {
		for read := &c.read[partition]; read.End < span.End; {
			records, beyond, err := topic.Head(ctx, int32(partition), scan.Span{Start: read.End, End: span.End})
			if err != nil {
				return err
			} else if len(records) == 0 && beyond > 0 {
				return errors.New("a new leader does not yet serve all the letters")
			}
			read.End = span.End - beyond
			for _, r := range records {
				c.count(r)
			}
		}
	}
	return nil
}

func checkLength(spans []scan.Span, most int64) error {
	var offsets int64
	for _, span := range spans {
		offsets += span.End - span.Start
	}
	if offsets > most {
		return fmt.Errorf("it has more than %d offsets, which is too many to read here; use `weir dlq stats`", most)
	}
	return nil
}

func (c *Counter) count(r *kgo.Record) {
	l, err := ParseLetter(r)
	if err != nil || c.ledger.Standing(l).State != Pending {
		return
	}
	c.Pending++
	if !l.Time.IsZero() && (c.Oldest.IsZero() || l.Time.Before(c.Oldest)) {
		c.Oldest = l.Time
	}
}

// readLedger starts the count anew if the ledger has changed.
func (c *Counter) readLedger(ctx context.Context, client *kgo.Client, name string) error {
	topic, err := findLedger(ctx, client, name, false)
	var spans []scan.Span
	if topic != nil && err == nil {
		spans, err = topic.Spans(ctx)
	}
	if err != nil || c.ledger != nil && slices.Equal(spans, c.ledgerSpans) {
		return err
	}
	*c = Counter{}
	if err := checkLength(spans, longestLedger); err != nil {
		return err
	}
	c.ledgerSpans = spans
	c.ledger, err = readLedger(ctx, topic, true, func(int64, int64) {})
	return err
}
