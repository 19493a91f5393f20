package harness

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/kafka/scan"
	"github.com/weirstream/weir/kafkaio"
)

// Topic is a topic that a job reads or writes.
type Topic struct {
	t      *testing.T
	broker *Broker
	Name   string
}

// ShuffleTopic names the topic of the job's inboxes.
func (j *Job) ShuffleTopic() string { return j.Opts.ApplicationID + "-shuffle" }

// StateTopic names the topic of the job's changelog.
func (j *Job) StateTopic() string { return j.Opts.ApplicationID + "-state" }

// Cluster is the job's broker, for kafkaio.
func (j *Job) Cluster() kafkaio.Cluster {
	return kafkaio.Cluster{BootstrapServers: []string{j.Broker.Addr}}
}

// CreateTopic creates a topic with settings given as names and values in turn.
func (j *Job) CreateTopic(suffix string, partitions int, settings ...string) Topic {
	j.T.Helper()
	name, configs := j.Opts.ApplicationID+"-"+suffix, map[string]*string{}
	for i := 0; i < len(settings); i += 2 {
		configs[settings[i]] = &settings[i+1]
	}
	if _, err := j.Broker.Admin.CreateTopic(j.T.Context(), int32(partitions), -1, configs, name); err != nil {
		j.T.Fatalf("creating %s: %v", name, err)
	}
	// A busy broker answers the creation some time before it serves the topic.
	if _, err := scan.Await(j.T.Context(), j.Broker.Client, name); err != nil {
		j.T.Fatalf("waiting for %s: %v", name, err)
	}
	return Topic{j.T, j.Broker, name}
}

// Write produces records, each to the partition that it names.
func (u Topic) Write(records ...*kgo.Record) {
	u.t.Helper()
	for _, r := range records {
		r.Topic = u.Name
	}
	if err := u.broker.Client.ProduceSync(u.t.Context(), records...).FirstErr(); err != nil {
		u.t.Fatalf("writing to %s: %v", u.Name, err)
	}
}

// WriteText produces values without keys.
func (u Topic) WriteText(partition int, values ...string) {
	u.t.Helper()
	var records []*kgo.Record
	for _, v := range values {
		records = append(records, &kgo.Record{Partition: int32(partition), Value: []byte(v)})
	}
	u.Write(records...)
}

// Await returns the topic's first committed records.
func (u Topic) Await(count int) (records []*kgo.Record) {
	u.t.Helper()
	u.broker.AwaitCommitted(u.Name, func(r *kgo.Record) bool {
		records = append(records, r)
		return len(records) == count
	})
	return records
}

// AwaitText requires that the topic's first committed values are these, in any order.
func (u Topic) AwaitText(want ...string) {
	u.t.Helper()
	var got []string
	for _, r := range u.Await(len(want)) {
		got = append(got, string(r.Value))
	}
	if diff := cmp.Diff(slices.Sorted(slices.Values(want)), slices.Sorted(slices.Values(got))); diff != "" {
		u.t.Fatalf("topic %s (-want +got):\n%.2000s", u.Name, diff)
	}
}

// GroupOffsets returns what the job's consumer group has committed.
func (j *Job) GroupOffsets() kadm.OffsetResponses {
	offsets, _ := j.Broker.Admin.FetchOffsets(j.T.Context(), j.Opts.ApplicationID) // The group may not exist yet.
	return offsets
}

// AwaitNoLag waits until ordinary lag tools would show that the job has read the whole topic.
func (j *Job) AwaitNoLag(u Topic) {
	j.T.Helper()
	Eventually(j.T, "zero lag on "+u.Name, func() bool {
		ends, err := j.Broker.Admin.ListEndOffsets(j.T.Context(), u.Name)
		offsets, done := j.GroupOffsets(), err == nil
		ends.Each(func(end kadm.ListedOffset) {
			at, ok := offsets.Lookup(u.Name, end.Partition)
			done = done && ok && at.At == end.Offset
		})
		return done
	})
}
