package process

import (
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// resendInterval is how often an offset that has not moved is committed again, so that it does not expire.
const resendInterval = 10 * time.Second

// sentOffsets has the sources' offsets that a session has committed. Of a thousand partitions
// few move in one transaction, and the broker writes a record for each offset that it is given.
type sentOffsets map[sentPartition]sentOffset

type sentPartition struct {
	topic     string
	id        [16]byte
	partition int32
}

type sentOffset struct {
	offset int64
	epoch  int32
	at     time.Time
}

// leaveOut takes from a request the offsets that the group has, but for those of the topic always.
func (s sentOffsets) leaveOut(req *kmsg.TxnOffsetCommitRequest, always string, now time.Time) {
	for i, t := range req.Topics {
		req.Topics[i].Partitions = slices.DeleteFunc(t.Partitions, func(p kmsg.TxnOffsetCommitRequestTopicPartition) bool {
			last, sent := s[sentPartition{t.Topic, t.TopicID, p.Partition}]
			return sent && t.Topic != always && last.offset == p.Offset && last.epoch == p.LeaderEpoch && now.Sub(last.at) < resendInterval
		})
	}
	req.Topics = slices.DeleteFunc(req.Topics, func(t kmsg.TxnOffsetCommitRequestTopic) bool { return len(t.Partitions) == 0 })
}

// note takes a request that the broker has accepted. If its transaction fails after that, the session ends.
func (s sentOffsets) note(req *kmsg.TxnOffsetCommitRequest, now time.Time) {
	for _, t := range req.Topics {
		for _, p := range t.Partitions {
			s[sentPartition{t.Topic, t.TopicID, p.Partition}] = sentOffset{p.Offset, p.LeaderEpoch, now}
		}
	}
}
