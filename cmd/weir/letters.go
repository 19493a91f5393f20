package main

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/kafka/scan"
	"github.com/weirstream/weir/internal/letters/format"
	"github.com/weirstream/weir/internal/letters/replay"
	"github.com/weirstream/weir/internal/schemas/view"
)

const (
	// openTransactionWait covers a running pipeline's commit, but not a dead one's time-out.
	openTransactionWait = 3 * time.Second
	// mostNotes is how many records of one kind of trouble are named. The rest are counted.
	mostNotes = 5
)

// letter is a dead letter and its standing, whose State is empty if that is not known.
type letter struct {
	replay.Letter
	standing replay.Standing
	// key and value are set by [reading.decode].
	key, value decoded
}

// letterID is how the commands name a letter.
func letterID(at format.Coordinates) string { return fmt.Sprintf("%d@%d", at.Partition, at.Offset) }

func parseLetterID(topic, id string) (format.Coordinates, error) {
	p, o, _ := strings.Cut(id, "@")
	partition, partitionErr := strconv.ParseUint(p, 10, 31)
	offset, offsetErr := strconv.ParseUint(o, 10, 63)
	if partitionErr != nil || offsetErr != nil {
		return format.Coordinates{}, usagef("%.100q names no letter; use partition@offset, as 'weir dlq list' prints it", id)
	}
	return format.Coordinates{Topic: topic, Partition: int32(partition), Offset: int64(offset)}, nil
}

// reading is one pass over the dead-letter topic, or over some letters of it.
type reading struct {
	*dlq
	client *kgo.Client
	source *scan.Topic
	named  []format.Coordinates
	// chosen, if not nil, is a further filter.
	chosen func(replay.Letter) bool
	// standings is nil unless the ledger has been read.
	standings *replay.Ledger
	// viewer is nil unless a Schema Registry is named.
	viewer *view.Viewer
	hinted bool

	// incomplete is set if an open transaction has hidden the end of a partition.
	incomplete bool

	parsed, matched, ended, unreadable int64
}

// read connects. The caller closes the reading.
func (d *dlq) read(ctx context.Context, ids []string) (_ *reading, err error) {
	d.ledger = cmp.Or(d.ledger, replay.LedgerTopic(d.topic))
	if err := cmp.Or(checkTopicName("--topic", d.topic), d.filter.check()); err != nil {
		return nil, err
	}
	if d.ledger == d.topic {
		return nil, usagef("--ledger-topic must not be the dead-letter topic")
	}
	r := &reading{dlq: d, named: make([]format.Coordinates, len(ids))}
	for i, id := range ids {
		if r.named[i], err = parseLetterID(d.topic, id); err != nil {
			return nil, err
		}
	}
	if r.client, err = d.kafka.connect(ctx); err != nil {
		return nil, err
	}
	if r.viewer, err = d.schemas.open(&d.kafka); err == nil {
		r.source, err = scan.Find(ctx, r.client, d.topic)
	}
	if err != nil {
		r.close()
		return nil, err
	}
	return r, nil
}

func (r *reading) close() {
	r.client.Close()
	if r.viewer != nil {
		r.viewer.Close()
	}
}

// inspect is read for a command that shows standings. Unless it needs them, it goes on without if the ledger cannot be read.
func (d *dlq) inspect(ctx context.Context, ids []string, needed bool) (*reading, error) {
	r, err := d.read(ctx, ids)
	if err != nil {
		return nil, err
	}
	if err = r.readStandings(ctx); err != nil && (needed || d.filter.pending || ctx.Err() != nil) {
		r.close()
		return nil, err
	} else if err != nil {
		d.notef("the letters' standings are unknown: %v", err)
	}
	return r, nil
}

func (r *reading) readStandings(ctx context.Context) error {
	ledger, err := replay.ReadLedger(ctx, r.client, r.ledger, r.showLedgerProgress)
	if err != nil {
		return fmt.Errorf("the ledger %s: %w", r.ledger, err)
	}
	if !ledger.Empty() && !r.filter.pending { // Only a later letter shows that one has failed again.
		if err := ledger.NoticeAll(r.all(ctx)); err != nil {
			return err
		}
	}
	r.standings = ledger
	return nil
}

func (d *dlq) showLedgerProgress(done, total int64) { d.bar.Set("Reading the ledger", done, total) }

// all yields every letter of the topic, whatever is named or filtered. It leaves the notes on other records to each.
func (r *reading) all(ctx context.Context) iter.Seq2[replay.Letter, error] {
	return func(yield func(replay.Letter, error) bool) {
		for fetched, err := range r.scan(ctx, func(int32) {}) {
			if err := cmp.Or(err, ctx.Err()); err != nil {
				yield(replay.Letter{}, err)
				return
			}
			if l, err := replay.ParseLetter(fetched); err == nil && !yield(l, nil) {
				return
			}
		}
	}
}

// each visits the letters that pass the filter, up to limit unless that is 0, and reports the records that are none.
func (r *reading) each(ctx context.Context, limit uint, visit func(letter) error) error {
	for fetched, err := range r.records(ctx) {
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		var l letter
		if l.Letter, err = replay.ParseLetter(fetched); err != nil {
			if len(r.named) > 0 {
				return fmt.Errorf("%s is not a dead letter: %w", letterID(l.At), err)
			}
			r.unreadable++
			if r.unreadable <= mostNotes {
				r.notef("skipped %s: %v", letterID(l.At), err)
			}
			continue
		}
		r.parsed++
		if !r.takes(&l) {
			continue
		}
		r.matched++
		if err := visit(l); err != nil {
			return err
		}
		if uint(r.matched) == limit {
			break
		}
	}
	switch {
	case r.unreadable > 0 && r.parsed == 0:
		return fmt.Errorf("topic %s has %s and no dead letter that Weir can read; check --topic", r.topic, plural(r.unreadable, "record"))
	case r.unreadable > mostNotes:
		r.notef("in all, %s could not be read as dead letters", plural(r.unreadable, "record"))
	}
	if r.parsed > 0 && r.matched+r.ended == 0 {
		r.notef("read %s, and none passes the filters; 'weir dlq stats' without them shows the steps and types", plural(r.parsed, "letter"))
	}
	return nil
}

// takes gives a letter its standing, and reports whether it passes the filters.
func (r *reading) takes(l *letter) bool {
	if !r.filter.passes(l.Letter.Letter) || r.chosen != nil && !r.chosen(l.Letter) {
		return false
	}
	if r.standings != nil {
		l.standing = r.standings.Standing(l.Letter)
	}
	if r.filter.pending && l.standing.State != replay.Pending {
		r.ended++
		return false
	}
	return true
}

func (r *reading) records(ctx context.Context) iter.Seq2[*kgo.Record, error] {
	if len(r.named) == 0 {
		return r.scan(ctx, func(partition int32) {
			r.incomplete = true
			r.notef("partition %d has an open transaction, and is read only up to it", partition)
		})
	}
	return func(yield func(*kgo.Record, error) bool) {
		for _, at := range r.named {
			if !yield(r.source.Record(ctx, at.Partition, at.Offset)) {
				return
			}
		}
	}
}

// scan yields the topic's records. It tells held of each partition that it can read only in part.
func (r *reading) scan(ctx context.Context, held func(partition int32)) iter.Seq2[*kgo.Record, error] {
	return func(yield func(*kgo.Record, error) bool) {
		snapshot, err := r.source.Snapshot(ctx, openTransactionWait)
		if err != nil {
			yield(nil, err)
			return
		}
		for _, partition := range snapshot.Held {
			held(partition)
		}
		label := "Reading " + r.topic
		for record, err := range snapshot.Records(ctx) {
			done, total := snapshot.Progress()
			r.bar.Set(label, done, total)
			if !yield(record, err) {
				return
			}
		}
	}
}
