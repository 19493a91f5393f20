package test

import (
	"context"
	"slices"
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/kafkaio"
)

// userTopic is a topic that a job reads or writes.
type userTopic struct {
	t    *testing.T
	b    *broker
	name string
}

func (j *job) cluster() kafkaio.Cluster {
	return kafkaio.Cluster{BootstrapServers: []string{j.broker.addr}}
}

// topic creates a topic with settings given as names and values in turn.
func (j *job) topic(suffix string, partitions int, settings ...string) userTopic {
	j.t.Helper()
	name, configs := j.opts.ApplicationID+"-"+suffix, map[string]*string{}
	for i := 0; i < len(settings); i += 2 {
		configs[settings[i]] = &settings[i+1]
	}
	if _, err := j.broker.admin.CreateTopic(j.t.Context(), int32(partitions), -1, configs, name); err != nil {
		j.t.Fatalf("creating %s: %v", name, err)
	}
	return userTopic{j.t, j.broker, name}
}

func (u userTopic) grow(partitions int) {
	u.t.Helper()
	if _, err := u.b.admin.UpdatePartitions(u.t.Context(), partitions, u.name); err != nil {
		u.t.Fatal(err)
	}
	eventually(u.t, "the new partition", func() bool {
		u.b.client.PurgeTopicsFromClient(u.name)
		ends, err := u.b.admin.ListEndOffsets(u.t.Context(), u.name)
		return err == nil && ends.Error() == nil && len(ends[u.name]) == partitions
	})
}

func (u userTopic) write(records ...*kgo.Record) {
	u.t.Helper()
	for _, r := range records {
		r.Topic = u.name
	}
	if err := u.b.client.ProduceSync(u.t.Context(), records...).FirstErr(); err != nil {
		u.t.Fatalf("writing to %s: %v", u.name, err)
	}
}

func (u userTopic) writeText(partition int, values ...string) {
	u.t.Helper()
	var records []*kgo.Record
	for _, v := range values {
		records = append(records, &kgo.Record{Partition: int32(partition), Value: []byte(v)})
	}
	u.write(records...)
}

// await returns the topic's first committed records.
func (u userTopic) await(count int) (records []*kgo.Record) {
	u.t.Helper()
	u.b.awaitCommitted(u.name, func(r *kgo.Record) bool {
		records = append(records, r)
		return len(records) == count
	})
	return records
}

// awaitText requires that the topic's first committed values are these, in any order.
func (u userTopic) awaitText(want ...string) {
	u.t.Helper()
	var got []string
	for _, r := range u.await(len(want)) {
		got = append(got, string(r.Value))
	}
	if diff := cmp.Diff(slices.Sorted(slices.Values(want)), slices.Sorted(slices.Values(got))); diff != "" {
		u.t.Fatalf("topic %s (-want +got):\n%.2000s", u.name, diff)
	}
}

// stream starts an unbounded job. The function that it returns stops the job, which must not have failed.
func (j *job) stream() (stop func() beam.PipelineResult) {
	ctx, cancel := context.WithCancel(j.t.Context())
	wait := j.startCopy(ctx)
	return func() beam.PipelineResult {
		j.t.Helper()
		cancel()
		res, err := wait()
		if err != nil {
			j.t.Fatalf("the job failed: %v", err)
		}
		return res
	}
}

func (j *job) groupOffsets() kadm.OffsetResponses {
	offsets, _ := j.broker.admin.FetchOffsets(j.t.Context(), j.opts.ApplicationID) // The group may not exist yet.
	return offsets
}

// awaitNoLag waits until ordinary lag tools would show that the job has read the whole topic.
func (j *job) awaitNoLag(u userTopic) {
	j.t.Helper()
	eventually(j.t, "zero lag on "+u.name, func() bool {
		ends, err := j.broker.admin.ListEndOffsets(j.t.Context(), u.name)
		offsets, done := j.groupOffsets(), err == nil
		ends.Each(func(end kadm.ListedOffset) {
			at, ok := offsets.Lookup(u.name, end.Partition)
			done = done && ok && at.At == end.Offset
		})
		return done
	})
}
