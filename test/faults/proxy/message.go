package proxy

import (
	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"
)

type request struct {
	// Request is nil for those that the proxy only passes on.
	kmsg.Request
	// of is the transaction that the request belongs to, if any.
	of *Transaction
}

func parseRequest(frame []byte) request {
	r := kbin.Reader{Src: frame[4:]}
	key, version := kmsg.Key(r.Int16()), r.Int16()
	switch key {
	case kmsg.Metadata, kmsg.Fetch, kmsg.JoinGroup, kmsg.Heartbeat, kmsg.InitProducerID, kmsg.Produce, kmsg.TxnOffsetCommit, kmsg.EndTxn:
	default:
		return request{}
	}
	r.Int32()          // correlation id
	r.NullableString() // client id
	req := key.Request()
	req.SetVersion(version)
	if req.IsFlexible() {
		kmsg.SkipTags(&r)
	}
	if req.ReadFrom(r.Src) != nil || outsideTransactions(req) {
		return request{}
	}
	return request{Request: req}
}

// outsideTransactions is true of the producer that writes a worker's notes of its deaths.
func outsideTransactions(req kmsg.Request) bool {
	switch req := req.(type) {
	case *kmsg.ProduceRequest:
		return req.TransactionID == nil
	case *kmsg.InitProducerIDRequest:
		return req.TransactionalID == nil
	}
	return false
}

// parseReply returns nil for those that the proxy only passes on.
func parseReply(req request, frame []byte) kmsg.Response {
	if req.Request == nil || req.Key() == kmsg.Fetch.Int16() {
		return nil
	}
	r, reply := kbin.Reader{Src: frame[8:]}, req.ResponseKind()
	if reply.IsFlexible() {
		kmsg.SkipTags(&r)
	}
	if reply.ReadFrom(r.Src) != nil {
		return nil
	}
	return reply
}
