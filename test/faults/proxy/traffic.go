package proxy

import (
	"cmp"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Transaction is what went over the wire of one attempt to commit.
type Transaction struct {
	// ID is the transactional id.
	ID string
	// Writes has the partitions, by topic.
	Writes map[string][]int32
	// Refusal is the broker's answer if it turned the worker away as a zombie.
	Refusal   error
	Committed bool
	ReplyLost bool
}

// traffic is what the proxy has seen.
type traffic struct {
	topics    map[[16]byte]string
	member    string
	fromStart map[string]bool
	open      *Transaction
	history   []*Transaction
}

func newTraffic() traffic {
	return traffic{topics: map[[16]byte]string{}, fromStart: map[string]bool{}}
}

func (t *traffic) noteRequest(r *request) {
	switch req := r.Request.(type) {
	case *kmsg.HeartbeatRequest:
		t.member = req.MemberID
	case *kmsg.FetchRequest:
		for _, topic := range req.Topics {
			if slices.ContainsFunc(topic.Partitions, func(p kmsg.FetchRequestTopicPartition) bool { return p.FetchOffset == 0 }) {
				t.fromStart[cmp.Or(topic.Topic, t.topics[topic.TopicID])] = true
			}
		}
	case *kmsg.ProduceRequest:
		if t.open == nil {
			t.open = &Transaction{ID: *req.TransactionID, Writes: map[string][]int32{}}
			t.history = append(t.history, t.open)
		}
		for _, topic := range req.Topics {
			name := cmp.Or(topic.Topic, t.topics[topic.TopicID])
			for _, p := range topic.Partitions {
				t.open.Writes[name] = append(t.open.Writes[name], p.Partition)
			}
		}
	}
	r.of = t.open
}

func (t *traffic) noteReply(req request, reply kmsg.Response) {
	switch reply := reply.(type) {
	case *kmsg.MetadataResponse:
		for _, topic := range reply.Topics {
			if topic.Topic != nil {
				t.topics[topic.TopicID] = *topic.Topic
			}
		}
	case *kmsg.InitProducerIDResponse:
		if reply.ErrorCode == 0 {
			t.open = nil
		}
	case *kmsg.TxnOffsetCommitResponse:
		for _, topic := range reply.Topics {
			for _, p := range topic.Partitions {
				if req.of != nil && p.ErrorCode == kerr.UnknownMemberID.Code {
					req.of.Refusal = kerr.UnknownMemberID
				}
			}
		}
	case *kmsg.EndTxnResponse:
		if req.of != nil && reply.ErrorCode == 0 {
			req.of.Committed = req.Request.(*kmsg.EndTxnRequest).Commit
			if t.open == req.of {
				t.open = nil
			}
		}
	}
}

// Member is the id in the worker's latest heartbeat.
func (p *Proxy) Member() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.member
}

// ReadFromStart reports whether the worker has fetched offset 0 of a partition of the topic.
func (p *Proxy) ReadFromStart(topic string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.fromStart[topic]
}

// ForgetFetches makes ReadFromStart count only later ones.
func (p *Proxy) ForgetFetches() {
	p.mu.Lock()
	defer p.mu.Unlock()
	clear(p.fromStart)
}

// InTransaction reports whether a broker has been sent records whose transaction has not ended.
func (p *Proxy) InTransaction() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.open != nil
}

// Follow returns a function that lists the transaction that is open now, if any, and all later ones.
func (p *Proxy) Follow() func() []Transaction {
	p.mu.Lock()
	defer p.mu.Unlock()
	first := len(p.history)
	if p.open != nil {
		first--
	}
	return func() (all []Transaction) {
		p.mu.Lock()
		defer p.mu.Unlock()
		for _, t := range p.history[first:] {
			all = append(all, *t)
			all[len(all)-1].Writes = maps.Clone(t.Writes)
		}
		return all
	}
}
