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

	"github.com/weirstream/weir/internal/kafka/conn"
	"github.com/weirstream/weir/internal/kafka/scan"
	"github.com/weirstream/weir/internal/kafka/spec"
	"github.com/weirstream/weir/internal/letters/format"
)

const (
	// openTransactionWait covers a running pipeline's commit, but not a dead one's time-out.
	openTransactionWait = 3 * time.Second
	// mostNotes is how many records of one kind of trouble are named. The rest are counted.
	mostNotes = 5
)

// letter is a dead letter and its own place in the dead-letter topic.
type letter struct {
	format.Letter
	at format.Coordinates
}

// letterID is how the commands name a letter.
func letterID(at format.Coordinates) string { return fmt.Sprintf("%d@%d", at.Partition, at.Offset) }

func parseLetterID(topic, id string) (format.Coordinates, error) {
	p, o, _ := strings.Cut(id, "@")
	partition, partitionErr := strconv.ParseUint(p, 10, 31)
	offset, offsetErr := strconv.ParseUint(o, 10, 63)
	if partitionErr != nil || offsetErr != nil {
		return format.Coordinates{}, usagef("%q names no letter; use partition@offset, as 'weir dlq list' prints it", id)
	}
	return format.Coordinates{Topic: topic, Partition: int32(partition), Offset: int64(offset)}, nil
}

// reading is one pass over the dead-letter topic, or over some letters of it.
type reading struct {
	*dlq
	client *kgo.Client
	source *scan.Topic
	named  []format.Coordinates

	parsed, matched, unreadable int64
}

// read connects. The caller closes the reading's client.
func (d *dlq) read(ctx context.Context, ids []string) (_ *reading, err error) {
	if err := cmp.Or(checkTopicName("--topic", d.topic), d.filter.check()); err != nil {
		return nil, err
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
	if r.source, err = scan.Find(ctx, r.client, d.topic); err != nil {
		r.client.Close()
		return nil, err
	}
	return r, nil
}

// each visits the letters that pass the filter, up to limit unless that is 0, and reports the records that are none.
func (r *reading) each(ctx context.Context, limit uint, visit func(letter) error) error {
	for fetched, err := range r.records(ctx) {
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		var record spec.Record
		conn.FromKgo(fetched, &record)
		l := letter{at: format.Coordinates{Topic: record.Topic, Partition: record.Partition, Offset: record.Offset}}
		if l.Letter, err = format.Parse(&record); err != nil {
			if len(r.named) > 0 {
				return fmt.Errorf("%s is not a dead letter: %w", letterID(l.at), err)
			}
			r.unreadable++
			if r.unreadable <= mostNotes {
				r.notef("skipped %s: %v", letterID(l.at), err)
			}
			continue
		}
		r.parsed++
		if !r.filter.passes(l.Letter) {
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
	if r.parsed > 0 && r.matched == 0 {
		r.notef("read %s, and none passes the filters; 'weir dlq stats' without them shows the steps and types", plural(r.parsed, "letter"))
	}
	return nil
}

func (r *reading) records(ctx context.Context) iter.Seq2[*kgo.Record, error] {
	return func(yield func(*kgo.Record, error) bool) {
		if len(r.named) > 0 {
			for _, at := range r.named {
				if !yield(r.source.Record(ctx, at.Partition, at.Offset)) {
					return
				}
			}
			return
		}
		snapshot, err := r.source.Snapshot(ctx, openTransactionWait)
		if err != nil {
			yield(nil, err)
			return
		}
		for _, partition := range snapshot.Held {
			r.notef("partition %d has an open transaction, and is read only up to it", partition)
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
