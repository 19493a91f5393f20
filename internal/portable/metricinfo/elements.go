package metricinfo

import (
	"encoding/binary"

	pipepb "github.com/apache/beam/sdks/v2/go/pkg/beam/model/pipeline_v1"
)

// Elements takes the counts of elements, by collection. One that cannot be read is 0.
func Elements(infos []*pipepb.MonitoringInfo) map[string]int64 {
	counts := map[string]int64{}
	for _, info := range infos {
		if info.GetUrn() == "beam:metric:element_count:v1" {
			count, _ := binary.Uvarint(info.GetPayload())
			counts[info.GetLabels()["PCOLLECTION"]] += int64(count)
		}
	}
	return counts
}
