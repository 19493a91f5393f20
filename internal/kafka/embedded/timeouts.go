package embedded

import (
	"fmt"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// allowLongerTimeouts lets a producer come back with a longer transaction time-out, as the runner does after
// a commit has timed out. kfake keeps the time-out with which it first saw a transactional id. So it is shown
// another id for a longer one, in the two requests in which it goes by that and not by the producer's number.
func allowLongerTimeouts(cluster *kfake.Cluster) {
	// kfake runs one control function at a time.
	firstTimeout, shown := map[string]int32{}, map[string]string{}
	cluster.ControlKey(kmsg.InitProducerID.Int16(), func(r kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		req := r.(*kmsg.InitProducerIDRequest)
		if req.TransactionalID == nil || req.ProducerID >= 0 { // The latter only renews a producer.
			return nil, nil, false
		}
		id, timeout := *req.TransactionalID, req.TransactionTimeoutMillis
		delete(shown, id)
		if first, seen := firstTimeout[id]; !seen {
			firstTimeout[id] = timeout
		} else if timeout > first {
			shown[id] = fmt.Sprintf("%s/%d ms", id, timeout)
			req.TransactionalID = new(shown[id])
		}
		return nil, nil, false
	})
	cluster.ControlKey(kmsg.TxnOffsetCommit.Int16(), func(r kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		req := r.(*kmsg.TxnOffsetCommitRequest)
		if id, renamed := shown[req.TransactionalID]; renamed {
			req.TransactionalID = id
		}
		return nil, nil, false
	})
}
