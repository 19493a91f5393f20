package cluster

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/internal/kafkaconn"
	"github.com/weirstream/weir/internal/kafkaspec"
)

// feed is the Kafka side of one source in one slot.
type feed struct {
	*engine.Source
	client *kgo.Client
	reader *reader // nil until the slot has a partition to read
}

// sourceEvent is the outcome of a poll or of a probe.
type sourceEvent struct {
	feed  *feed
	probe engine.Probe
	fetched
}

func (c *Config) newFeed(source *engine.Source) (*feed, error) {
	client, err := c.newClientOf(source.Read.Cluster, consumerOptions(nil)...)
	if err != nil {
		return nil, fmt.Errorf("step %q: %w", source.Step, err)
	}
	return &feed{Source: source, client: client}, nil
}

// open starts reading more partitions.
func (f *feed) open(ctx context.Context, positions []engine.Position, to chan<- sourceEvent) {
	if len(positions) == 0 {
		return
	}
	offsets := map[int32]kgo.Offset{}
	for _, p := range positions {
		offsets[p.Partition] = kgo.NewOffset().At(p.Offset)
	}
	f.client.AddConsumePartitions(map[string]map[int32]kgo.Offset{f.Read.Topic: offsets})
	if f.reader == nil {
		f.reader = &reader{client: f.client, topic: f.Read.Topic}
		go feedFrom(ctx, f.reader, to, func(got fetched) sourceEvent { return sourceEvent{feed: f, fetched: got} })
	}
}

func (f *feed) startProbe(ctx context.Context, atTime bool, to chan<- sourceEvent) {
	client, read, step := f.client, f.Read, f.Step
	go func() {
		probe, err := probeTopic(ctx, client, read, atTime)
		if err != nil {
			err = fmt.Errorf("step %q: %w", step, err)
			if !errors.Is(err, kerr.UnknownTopicOrPartition) {
				err = fromKafka(err)
			}
		}
		select {
		case to <- sourceEvent{feed: f, probe: probe, fetched: fetched{err: err}}:
		case <-ctx.Done():
		}
	}()
}

func probeTopic(ctx context.Context, client *kgo.Client, read *kafkaspec.Read, atTime bool) (engine.Probe, error) {
	ctx, cancel := context.WithTimeout(ctx, setupTimeout)
	defer cancel()
	var probe engine.Probe
	err := retry(ctx, func() (bool, error) {
		t, err := describeTopic(ctx, client, read.Topic)
		if errors.Is(err, kerr.UnknownTopicOrPartition) {
			// A broker that has just started may not know the topic yet.
			if _, err := kafkaconn.DescribeTopic(ctx, client, read.Topic); err != nil {
				return true, err
			}
		}
		if err == nil {
			probe.TopicID = t.id
			probe.Partitions, err = listExtents(ctx, kadm.NewClient(client), t, read, atTime)
		}
		return err == nil || isPermanent(err), err
	})
	if err != nil {
		return probe, fmt.Errorf("topic %s: %w", read.Topic, err)
	}
	return probe, nil
}

func listExtents(ctx context.Context, admin *kadm.Client, t topic, read *kafkaspec.Read, atTime bool) ([]engine.Extent, error) {
	extents := make([]engine.Extent, t.partitions)
	var failure error
	fill := func(field func(*engine.Extent) *int64) func(kadm.ListedOffsets, error) {
		return func(offsets kadm.ListedOffsets, err error) {
			for i := range extents {
				o, ok := offsets.Lookup(t.name, int32(i))
				if !ok {
					o.Err = kerr.LeaderNotAvailable // The client's metadata does not have a new partition yet.
				}
				if *field(&extents[i]) = o.Offset; failure == nil {
					failure = errors.Join(err, o.Err)
				}
			}
		}
	}
	fill(func(e *engine.Extent) *int64 { return &e.Start })(admin.ListStartOffsets(ctx, t.name))
	if atTime {
		fill(func(e *engine.Extent) *int64 { return &e.AtTime })(admin.ListOffsetsAfterMilli(ctx, max(read.StartTime.UnixMilli(), 0), t.name))
	}
	fill(func(e *engine.Extent) *int64 { return &e.End })(admin.ListEndOffsets(ctx, t.name))
	return extents, failure
}
