package proxy

import "github.com/twmb/franz-go/pkg/kmsg"

// Gate is a set of points at which requests can be held.
type Gate uint8

// The gates. A transaction passes Begin, Fence and Commit in this order.
const (
	Heartbeat Gate = 1 << iota
	// Begin is before any broker has heard of a transaction.
	Begin
	// Fence is after its records are written, and before its group offsets.
	Fence
	// Commit is before the request that ends it.
	Commit
	// Fetch is before any fetch of records.
	Fetch
	// Join is before a request to join the group.
	Join
)

// Loss is a way to lose a reply.
type Loss uint8

const (
	// Cut closes the connection in place of the reply.
	Cut Loss = iota + 1
	// Silence leaves the connection open, with nothing more on it.
	Silence
)

type faults struct {
	closed  Gate
	waiting int
	lose    Loss
}

// Hold closes the given gates and opens the others. A held request still arrives if its sender has died.
func (p *Proxy) Hold(gates Gate) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closed = gates
	p.changed.Broadcast()
}

// Holding reports whether a request waits at a gate.
func (p *Proxy) Holding() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.waiting > 0
}

// LoseCommitReply loses the next reply in which a broker says that it has committed.
func (p *Proxy) LoseCommitReply(how Loss) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.lose = how
}

func (p *Proxy) gateOf(r *request) Gate {
	switch req := r.Request.(type) {
	case *kmsg.HeartbeatRequest:
		return Heartbeat
	case *kmsg.JoinGroupRequest:
		return Join
	case *kmsg.FetchRequest:
		return Fetch
	case *kmsg.ProduceRequest:
		if p.open == nil {
			return Begin
		}
	case *kmsg.TxnOffsetCommitRequest:
		return Fence
	case *kmsg.EndTxnRequest:
		if req.Commit {
			return Commit
		}
	}
	return 0
}

// admit returns when the request may go on to the broker.
func (p *Proxy) admit(req *request) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for gate := p.gateOf(req); p.closed&gate != 0; {
		p.waiting++
		p.changed.Wait()
		p.waiting--
	}
	p.noteRequest(req)
}

// review returns how a reply is to be lost, or 0.
func (p *Proxy) review(req request, frame []byte) (how Loss) {
	reply := parseReply(req, frame)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.noteReply(req, reply)
	if _, ends := reply.(*kmsg.EndTxnResponse); ends && req.of != nil && req.of.Committed && p.lose != 0 {
		how, p.lose, req.of.ReplyLost = p.lose, 0, true
	}
	return how
}
