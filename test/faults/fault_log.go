package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/test/faults/check"
)

// compact has the broker compact the changelogs and drop their tombstones, and
// then restores every slot from what is left. Tombstones that go so soon would
// spoil any local store, so no worker runs meanwhile and none keeps its store.
func (j *job) compact(ctx context.Context) error {
	changelog := j.topic("state")
	if err := j.endAll(ctx, syscall.SIGTERM); err != nil {
		return err
	}
	before, err := j.countChangelogs(ctx)
	if err != nil {
		return err
	}
	err = j.kafka.alter(ctx, changelog, map[string]string{"segment.ms": "100", "min.cleanable.dirty.ratio": "0.001", "delete.retention.ms": "1"})
	if err != nil {
		return err
	}
	outcome := j.awaitCompaction(ctx, before)
	err = j.kafka.alter(ctx, changelog, map[string]string{"segment.ms": "604800000", "min.cleanable.dirty.ratio": "0.999", "delete.retention.ms": "86400000"})
	if err != nil {
		return err
	}
	dirs, _ := filepath.Glob(j.stateDir("*")) // The pattern is well formed.
	var names []string
	for _, dir := range dirs {
		if err := os.RemoveAll(dir); err != nil {
			return err
		}
		names = append(names, strings.TrimPrefix(dir, j.stateDir("")))
	}
	// An old copy that slept through a deploy can leave more directories than there are slots now.
	if err := j.startWithoutState(ctx, names[:min(len(names), j.version.slots)]...); err != nil {
		return err
	}
	return outcome
}

func (j *job) awaitCompaction(ctx context.Context, before changelogCounts) error {
	client, err := j.kafka.newClient(kgo.TransactionalID("filler"), kgo.RecordPartitioner(kgo.ManualPartitioner()))
	if err != nil {
		return err
	}
	defer client.Close()
	var after changelogCounts
	var failure error
	err = awaitEvidence(ctx, "compaction", func() bool {
		if failure = j.abortOnChangelogs(ctx, client); failure == nil {
			after, failure = j.countChangelogs(ctx)
		}
		return failure != nil || after.shrunkFrom(before)
	})
	if failure != nil {
		return missed("%v", failure)
	}
	log.Printf("compaction turned %v into %v", before, after)
	return err
}

// abortOnChangelogs writes what no reader sees. The broker closes a segment only
// when it appends, and drops tombstones only on a second pass, for which it wants new records.
func (j *job) abortOnChangelogs(ctx context.Context, client *kgo.Client) error {
	if err := client.BeginTransaction(); err != nil {
		return err
	}
	var records []*kgo.Record
	for slot := range int32(j.version.slots) {
		records = append(records, &kgo.Record{Topic: j.topic("state"), Partition: slot, Key: []byte("aborted"), Value: []byte("aborted")})
	}
	return errors.Join(client.ProduceSync(ctx, records...).FirstErr(), client.EndTransaction(ctx, kgo.TryAbort), sleep(ctx, 200*time.Millisecond))
}

// changelogCounts has the numbers of committed records of each slot's changelog.
type changelogCounts []struct{ records, tombstones, keys int }

func (j *job) countChangelogs(ctx context.Context) (c changelogCounts, err error) {
	ctx, cancel := context.WithTimeout(ctx, stallLimit)
	defer cancel()
	c = make(changelogCounts, j.version.slots)
	seen := map[string]bool{}
	err = check.Scan(ctx, j.kafka.brokers, j.topic("state"), func(r *kgo.Record) {
		if int(r.Partition) >= len(c) { // A rescale has given it up.
			return
		}
		n := &c[r.Partition]
		n.records++
		if r.Value == nil {
			n.tombstones++
		}
		if key := fmt.Sprint(r.Partition) + string(r.Key); !seen[key] {
			seen[key] = true
			n.keys++
		}
	})
	return c, err
}

// shrunkFrom also wants fewer keys, since a key goes only with the tombstone that was its last record.
func (c changelogCounts) shrunkFrom(before changelogCounts) bool {
	for slot, n := range c {
		if b := before[slot]; n.records >= b.records || n.tombstones >= b.tombstones || n.keys >= b.keys {
			return false
		}
	}
	return true
}

func (c changelogCounts) String() string {
	records, tombstones := 0, 0
	for _, n := range c {
		records, tombstones = records+n.records, tombstones+n.tombstones
	}
	return fmt.Sprintf("%d records with %d tombstones", records, tombstones)
}

// outliveRetention shows that the whole run's event times are a hazard: the
// broker deletes a record that has one from a topic with the outputs' settings.
func (e *events) outliveRetention(j *job, ctx context.Context) error {
	canary := j.topic(fmt.Sprint("canary-", j.random.Uint32()))
	if err := j.kafka.createTopics(ctx, 1, nil, canary); err != nil {
		return err
	}
	_, at := e.feed.position()
	if err := j.kafka.client.ProduceSync(ctx, &kgo.Record{Topic: canary, Timestamp: time.UnixMilli(at)}).FirstErr(); err != nil {
		return missed("%v", err)
	}
	return awaitEvidence(ctx, "retention to delete a year-old record", func() bool {
		start, _ := offset(ctx, j.kafka.admin.ListStartOffsets, canary, 0)
		return start > 0
	})
}
