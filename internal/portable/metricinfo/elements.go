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

// ReadIndex is how many elements of its input a finished bundle has processed, or 0 if the SDK does not say.
func ReadIndex(infos []*pipepb.MonitoringInfo) int64 {
	for _, info := range infos {
		if info.GetUrn() == "beam:metric:data_channel:read_index:v1" {
			index, _ := binary.Uvarint(info.GetPayload())
			return int64(index)
		}
	}
	return 0
}
