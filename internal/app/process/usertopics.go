package process

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/app/admin"
	"github.com/weirstream/weir/internal/kafka/conn"
	"github.com/weirstream/weir/internal/kafka/spec"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire"
)

// userTopics is what the process has found out about the topics that the pipeline reads and writes.
type userTopics struct {
	// local has, by operator, the source topics on the runner's own cluster, whose positions the group also gets.
	local map[uint32]conn.Topic
	// sources has the operators that read a topic.
	sources []*plan.Op
	// hidden has the source topics that the runner's own credentials may not describe.
	hidden []string
	// limits has the max.message.bytes of the topics that sinks write.
	limits map[string]int
	// writers has the steps that write each of them.
	writers map[string][]string
	// batching starts with the sinks' topics, and keeps what any session learns of those and of the internal ones.
	batching *conn.Batching
}

// inspectUserTopics checks, before any work, that every source and sink can be reached.
func inspectUserTopics(ctx context.Context, client *kgo.Client, runner clients, p *plan.Plan) (userTopics, error) {
	found := userTopics{local: map[uint32]conn.Topic{}, limits: map[string]int{}, writers: map[string][]string{}, batching: new(conn.Batching)}
	for _, op := range p.Ops {
		var t conn.Topic
		var local bool
		var err error
		switch step := op.Spec.(type) {
		case *plan.Source:
			found.sources = append(found.sources, op)
			if step.Resumes {
				continue // That topic is the runner's own.
			}
			if t, local, err = inspectTopic(ctx, client, runner.applicationID, step.Cluster, step.Topic); local {
				found.local[op.ID] = t
			} else if t.Name != "" && errors.Is(err, kerr.TopicAuthorizationFailed) {
				// The step's own credentials have described the topic, and only the runner's were denied.
				found.hidden, err = append(found.hidden, step.Topic), nil
			}
		case *plan.Sink:
			t, local, err = inspectTopic(ctx, client, runner.applicationID, step.Cluster, step.Topic)
			found.limits[step.Topic] = t.MaxMessageBytes
			found.writers[step.Topic] = append(found.writers[step.Topic], strconv.Quote(op.Step))
			found.batching.Add(t, t.MaxMessageBytes)
			if err == nil && !local {
				err = fmt.Errorf("topic %s is on the cluster at %v, and the runner's transactions cannot reach beyond its own at %v; "+
					"run on that cluster (--weir_bootstrap_servers), or accept duplicates with kafkaio.AtLeastOnce", step.Topic, step.Cluster, runner.cluster)
			}
		}
		if err != nil {
			return found, fmt.Errorf("step %q: %w", op.Step, err)
		}
	}
	return found, nil
}

// inspectTopic describes a topic with the credentials of its step, and tells whether the runner's own client sees the same one.
func inspectTopic(ctx context.Context, own *kgo.Client, applicationID string, cluster spec.Cluster, name string) (t conn.Topic, local bool, err error) {
	if name == admin.ShuffleTopic(applicationID) || name == admin.StateTopic(applicationID) {
		return t, false, fmt.Errorf("topic %s is one of the application's internal topics; use another application id", name)
	}
	client, err := conn.Connect(ctx, cluster)
	if err != nil {
		return t, false, err
	}
	defer client.Close()
	if t, err = conn.DescribeTopic(ctx, client, name); err != nil {
		return t, false, err
	}
	theirs, err := kadm.NewClient(client).BrokerMetadata(ctx)
	if err != nil {
		return t, false, err
	}
	ours, err := kadm.NewClient(own).BrokerMetadata(ctx)
	if err != nil || ours.Cluster != theirs.Cluster {
		return t, false, err
	}
	// Cluster ids are chosen by people, and may be the same twice. A topic's id is random.
	same, err := conn.FindTopic(ctx, own, name)
	if errors.Is(err, kerr.UnknownTopicOrPartition) {
		return t, false, nil
	} else if err != nil {
		return t, false, fmt.Errorf("topic %s, with the runner's credentials: %w", name, err)
	}
	return t, same.ID == t.ID, nil
}

// reads describes the source topics, each once. It is never nil.
func (u userTopics) reads() []wire.TopicRead {
	all := []wire.TopicRead{}
	for _, op := range u.sources {
		source := op.Spec.(*plan.Source)
		_, local := u.local[op.ID]
		read := wire.TopicRead{Topic: source.Topic, Earliest: source.Start == spec.Earliest, Elsewhere: !local}
		// Of two reads of one topic, the one that starts first has the lag that matters.
		if i := slices.IndexFunc(all, func(other wire.TopicRead) bool { return other.Topic == read.Topic }); i < 0 {
			all = append(all, read)
		} else {
			all[i].Earliest, all[i].Elsewhere = all[i].Earliest || read.Earliest, all[i].Elsewhere || read.Elsewhere
		}
	}
	return all
}

func (u userTopics) warnOfHidden(log *slog.Logger) {
	for _, topic := range u.hidden {
		log.Warn("lag tools will not see how far a topic has been read; for that, give the runner's principal Read on it and restart", "topic", topic)
	}
}

// partitioner leaves the records of internal topics where they are addressed.
// In a user's topic it hashes a key as the Java client does.
func (u userTopics) partitioner() kgo.Partitioner {
	return kgo.BasicConsistentPartitioner(func(topic string) func(*kgo.Record, int) int {
		_, isUsers := u.limits[topic]
		return func(r *kgo.Record, partitions int) int {
			switch {
			case !isUsers:
				return int(r.Partition)
			case r.Key == nil:
				return int(r.Partition) % partitions
			}
			return conn.PartitionOf(r, partitions)
		}
	})
}

// bufferLimit leaves room for two of the largest batches.
func (u userTopics) bufferLimit() int {
	limit := 16 << 20
	for _, most := range u.limits {
		limit = max(limit, 2*min(most, conn.LargestBatch))
	}
	return limit
}

// internalRemedies are for the topics that only Weir writes.
var internalRemedies = conn.Remedies{Timestamp: "set this machine's clock right"}

// explain says who wrote a record that was refused, which rule it broke, and what to do.
func (u userTopics) explain(r *conn.Refusal) error {
	place := fmt.Sprintf("writing to topic %s, partition %d", r.Topic, r.Partition)
	steps, isUsers := u.writers[r.Topic]
	switch {
	case !isUsers && errors.Is(r, kerr.MessageTooLarge):
		return fmt.Errorf("%s, an internal topic, for which 2 MiB is always enough: %w", place, r.Explain(internalRemedies))
	case !isUsers:
		return fmt.Errorf("%s: %w", place, r.Explain(internalRemedies))
	}
	return fmt.Errorf("step %s: %s: %w", strings.Join(steps, " or "), place, r.Explain(conn.WriteRemedies))
}

// checkSinks tells a topic that has gone from a failure that a retry may overcome.
func (u userTopics) checkSinks(ctx context.Context, own *kgo.Client) error {
	for name := range u.limits {
		if _, err := conn.DescribeTopic(ctx, own, name); errors.Is(err, kerr.UnknownTopicOrPartition) || conn.IsPermanent(err) {
			return err
		}
	}
	return nil
}
