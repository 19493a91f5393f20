package embedded

import (
	"math"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// alwaysListAborts keeps aborted records from a read_committed reader. kfake leaves out a partition's list of aborted
// transactions if the response reaches its own size limit there, but not if the partition reaches its. So the
// partitions of a request get equal shares of the response's limit, and that is lifted.
func alwaysListAborts(cluster *kfake.Cluster) {
	cluster.ControlKey(kmsg.Fetch.Int16(), func(r kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		req := r.(*kmsg.FetchRequest)
		if req.IsolationLevel == 0 {
			return nil, nil, false
		}
		var count int32
		for _, topic := range req.Topics {
			count += int32(len(topic.Partitions))
		}
		for _, topic := range req.Topics {
			for i := range topic.Partitions {
				limit := &topic.Partitions[i].PartitionMaxBytes
				*limit = min(*limit, req.MaxBytes/count)
			}
		}
		req.MaxBytes = math.MaxInt32
		return nil, nil, false
	})
}
