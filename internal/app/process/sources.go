package process

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/internal/kafka/conn"
	"github.com/weirstream/weir/internal/kafka/spec"
)

// feed is the Kafka side of one source in one slot.
type feed struct {
	source *engine.Source
	client *kgo.Client
	reader *reader // nil until the slot has a partition to read

	clients    clients
	truncation *truncationCheck
	epochs     *leaderEpochs
	times      sourceTimes
	probed     bool
	// byHand is set by the first probe, before its event.
	byHand setByHand
}

// sourceEvent is the outcome of a poll or of a probe.
type sourceEvent struct {
	feed  *feed
	probe engine.Probe
	fetched
}

func newFeed(clients clients, source *engine.Source) (*feed, error) {
	cluster := source.Read.Cluster
	if source.Read.Resumes {
		cluster = clients.cluster
	}
	client, err := clients.openOn(cluster, consumerOptions(nil)...)
	if err != nil {
		return nil, fmt.Errorf("step %q: %w", source.Step, err)
	}
	epochs := newLeaderEpochs()
	source.LeaderEpoch = epochs.before
	return &feed{
		source: source, client: client, clients: clients, epochs: epochs, times: sourceTimes{read: source.Read, clients: clients},
		truncation: &truncationCheck{client: client, topic: source.Read.Topic, next: map[int32]int64{}},
	}, nil
}

// open starts reading more partitions.
func (f *feed) open(ctx context.Context, positions []engine.Position, to chan<- sourceEvent) {
	if len(positions) == 0 {
		return
	}
	offsets := map[int32]kgo.Offset{}
	for _, p := range positions {
		offsets[p.Partition] = kgo.NewOffset().At(p.Offset)
		f.epochs.open(p)
		f.truncation.reached(p.Partition, p.Offset)
	}
	f.client.AddConsumePartitions(map[string]map[int32]kgo.Offset{f.source.Read.Topic: offsets})
	if f.reader == nil {
		f.reader = newReader(f.client, f.source.Read.Topic)
		go feedFrom(ctx, f.reader, to, func(got fetched) sourceEvent { return sourceEvent{feed: f, fetched: f.check(ctx, got)} })
	}
}

// check looks at a poll's outcome before the slot gets it. It runs on the reader's goroutine, since it may ask the broker.
func (f *feed) check(ctx context.Context, got fetched) fetched {
	if got.err != nil {
		if truncated := f.truncation.explain(ctx, got.err); truncated != nil {
			got.err = fmt.Errorf("step %q: %w", f.source.Step, truncated)
		}
		return got
	}
	if err := f.truncation.checkEpochs(ctx, f.epochs.unverified(got.records)); err != nil {
		return fetched{err: fmt.Errorf("step %q: %w", f.source.Step, err)}
	}
	f.truncation.fetched(got.records)
	f.epochs.fetched(got.records)
	got.err = f.times.restore(ctx, got.records)
	return got
}

// probe asks the broker for the ends of the topic's partitions, without making the slot wait.
func (f *feed) probe(ctx context.Context, atTime bool, to chan<- sourceEvent) {
	client, read, step := f.client, f.source.Read, f.source.Step
	also := extras{atTime: atTime, stableEnd: !f.source.Started() || read.Table || read.Resumes}
	resumes, readsTo := !f.probed && f.source.Started(), f.source.ReadsToProbe()
	f.probed = true
	go func() {
		var probe engine.Probe
		err := guarded("the probe of topic "+read.Topic, func() (err error) {
			if probe, err = probeTopic(ctx, client, read, also); !errors.Is(err, kerr.UnknownTopicOrPartition) {
				err = fromKafka(err)
			}
			if err == nil && readsTo {
				err = fromKafka(f.endAtRecords(ctx, probe.Partitions))
			}
			if err == nil && resumes {
				var committed []engine.Position
				committed, f.byHand = committedEpochs(ctx, f.clients, read.Topic, probe.TopicID)
				f.epochs.setCommitted(committed)
				err = f.truncation.checkEpochs(ctx, committed)
			}
			return err
		})
		if err != nil {
			err = fmt.Errorf("step %q: %w", step, err)
		}
		select {
		case to <- sourceEvent{feed: f, probe: probe, fetched: fetched{err: err}}:
		case <-ctx.Done():
		}
	}()
}

// extras are the offsets that only a read's first probe needs, or a table's.
type extras struct{ atTime, stableEnd bool }

func probeTopic(ctx context.Context, client *kgo.Client, read *spec.Read, also extras) (engine.Probe, error) {
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	var probe engine.Probe
	err := conn.Retry(ctx, func() (bool, error) {
		t, err := conn.LookUpTopic(ctx, client, read.Topic)
		if errors.Is(err, kerr.UnknownTopicOrPartition) {
			// A broker that has just started may not know the topic yet.
			if _, err := conn.DescribeTopic(ctx, client, read.Topic); err != nil {
				return true, err
			}
		}
		if err == nil {
			probe.TopicID = t.ID
			probe.Partitions, err = listExtents(ctx, kadm.NewClient(client), t, read, also)
		}
		return err == nil || conn.IsPermanent(err), err
	})
	if err != nil {
		return probe, fmt.Errorf("topic %s: %w", read.Topic, err)
	}
	return probe, nil
}

func listExtents(ctx context.Context, admin *kadm.Client, t conn.Topic, read *spec.Read, also extras) ([]engine.Extent, error) {
	starts, err := admin.ListStartOffsets(ctx, t.Name)
	var atTimes, stableEnds, ends kadm.ListedOffsets
	if err == nil && also.atTime {
		atTimes, err = admin.ListOffsetsAfterMilli(ctx, max(read.StartTime.UnixMilli(), 0), t.Name)
	}
	if err == nil && also.stableEnd {
		stableEnds, err = admin.ListCommittedOffsets(ctx, t.Name)
	}
	if err == nil {
		ends, err = admin.ListEndOffsets(ctx, t.Name)
	}
	offset := func(listed kadm.ListedOffsets, partition int) int64 {
		o, ok := listed.Lookup(t.Name, int32(partition))
		if !ok {
			o.Err = kerr.LeaderNotAvailable // The client's metadata does not have a new partition yet.
		}
		err = cmp.Or(err, o.Err)
		return o.Offset
	}
	extents := make([]engine.Extent, t.Partitions)
	for i := range extents {
		extents[i] = engine.Extent{Start: offset(starts, i), End: offset(ends, i)}
		if also.atTime {
			extents[i].AtTime = offset(atTimes, i)
		}
		if also.stableEnd {
			extents[i].Unstable = extents[i].End - offset(stableEnds, i)
		}
	}
	return extents, err
}
