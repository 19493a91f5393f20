//go:build !kafka

package recovery

import (
	"errors"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/test/internal/harness"
	"github.com/weirstream/weir/test/internal/steps"
)

// refusal answers a request with an error, or returns nil to let it through.
type refusal func(req kmsg.Request, code int16) kmsg.Response

func refuseCommit(req kmsg.Request, code int16) kmsg.Response {
	if !req.(*kmsg.EndTxnRequest).Commit {
		return nil
	}
	resp := req.ResponseKind().(*kmsg.EndTxnResponse)
	resp.ErrorCode = code
	return resp
}

func refuseOffsets(req kmsg.Request, code int16) kmsg.Response {
	resp := req.ResponseKind().(*kmsg.TxnOffsetCommitResponse)
	for _, t := range req.(*kmsg.TxnOffsetCommitRequest).Topics {
		topic := kmsg.TxnOffsetCommitResponseTopic{Topic: t.Topic, TopicID: t.TopicID}
		for _, p := range t.Partitions {
			topic.Partitions = append(topic.Partitions, kmsg.TxnOffsetCommitResponseTopicPartition{Partition: p.Partition, ErrorCode: code})
		}
		resp.Topics = append(resp.Topics, topic)
	}
	return resp
}

func refuseRecords(req kmsg.Request, code int16) kmsg.Response {
	resp := req.ResponseKind().(*kmsg.ProduceResponse)
	for _, t := range req.(*kmsg.ProduceRequest).Topics {
		topic := kmsg.ProduceResponseTopic{Topic: t.Topic, TopicID: t.TopicID}
		for _, p := range t.Partitions {
			partition := kmsg.NewProduceResponseTopicPartition()
			partition.Partition, partition.ErrorCode = p.Partition, code
			topic.Partitions = append(topic.Partitions, partition)
		}
		resp.Topics = append(resp.Topics, topic)
	}
	return resp
}

// failEvery makes the broker refuse every nth request of a kind, up to six times.
func failEvery(b *harness.Broker, n int32, key kmsg.Key, refuse refusal, with *kerr.Error) (injected *atomic.Int32) {
	var requests atomic.Int32
	injected = new(atomic.Int32)
	b.Fake.ControlKey(int16(key), func(req kmsg.Request) (kmsg.Response, error, bool) {
		b.Fake.KeepControl()
		resp := refuse(req, with.Code)
		if resp == nil || requests.Add(1)%n != 0 || injected.Load() == 6 {
			return nil, nil, false
		}
		injected.Add(1)
		return resp, nil, true
	})
	return injected
}

// requireExactDespite runs a job with every kind of operator, and requires that faults made it go back.
func requireExactDespite(j *harness.Job, injected *atomic.Int32) {
	ints := beam.DropValue(j.S, beam.ParDo(j.S, &steps.CountUp{Splits: 5}, beam.Create(j.S, 300)))
	sums := beam.ParDo(j.S, steps.SumGroup, beam.GroupByKey(j.S, steps.Keyed(j.S, 7, beam.Reshuffle(j.S, ints))))
	j.ExpectAll(ints, steps.NumberTexts(300))
	j.ExpectAll(sums, steps.SumsByRemainder(300, 7))
	j.Expect(beam.ParDo(j.S, steps.PlusSingleton, beam.Create(j.S, 0), steps.Side(beam.Combine(j.S, steps.Add, beam.DropKey(j.S, sums)))), "44850")
	j.Run()
	if injected.Load() == 0 || !strings.Contains(j.Log.String(), "going back to the last commit") {
		j.T.Errorf("%d faults were injected, and the runner reported no failed commit", injected.Load())
	}
}

func TestACommitThatSucceedsButIsReportedAsFailedIsNotRepeated(t *testing.T) {
	harness.EachParallelism(t, func(t *testing.T, j *harness.Job) {
		var injected atomic.Int32
		var relaying atomic.Bool
		fake := j.Broker.Fake
		fake.ControlKey(int16(kmsg.EndTxn), func(req kmsg.Request) (kmsg.Response, error, bool) {
			fake.KeepControl()
			commit := *req.(*kmsg.EndTxnRequest)
			if relaying.Load() || !commit.Commit || injected.Load() == 8 {
				return nil, nil, false
			}
			relaying.Store(true)
			defer relaying.Store(false)
			fake.SleepControl(func() {
				if resp, err := commit.RequestWith(t.Context(), j.Broker.Client); err == nil && resp.ErrorCode == 0 {
					injected.Add(1)
				}
			})
			return refuseCommit(req, kerr.UnknownServerError.Code), nil, true
		})
		requireExactDespite(j, &injected)
	})
}

func TestFailedCommitsLeaveExactResults(t *testing.T) {
	for name, c := range map[string]struct {
		key    kmsg.Key
		refuse refusal
		with   *kerr.Error
	}{
		"the records are refused":         {kmsg.Produce, refuseRecords, kerr.InvalidProducerEpoch},
		"the offsets are refused":         {kmsg.TxnOffsetCommit, refuseOffsets, kerr.UnknownMemberID},
		"the commit is refused":           {kmsg.EndTxn, refuseCommit, kerr.InvalidTxnState},
		"the commit's outcome is unknown": {kmsg.EndTxn, refuseCommit, kerr.UnknownServerError},
	} {
		t.Run(name, func(t *testing.T) {
			harness.EachParallelism(t, func(_ *testing.T, j *harness.Job) {
				requireExactDespite(j, failEvery(j.Broker, 3, c.key, c.refuse, c.with))
			})
		})
	}
}

func TestARefusalThatNoRetryChangesEndsTheJob(t *testing.T) {
	harness.EachParallelism(t, func(t *testing.T, j *harness.Job) {
		failEvery(j.Broker, 1, kmsg.Produce, refuseRecords, kerr.TopicAuthorizationFailed)
		steps.Numbers(j.S, 10)
		_, err := j.Try(t.Context())
		harness.RequireError(t, err, "writing to topic "+j.Opts.ApplicationID)
		if !errors.Is(err, kerr.TopicAuthorizationFailed) {
			t.Errorf("got %v, want the broker's error", err)
		}
	})
}
