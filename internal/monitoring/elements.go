package monitoring

import (
	"encoding/binary"

	pipepb "github.com/apache/beam/sdks/v2/go/pkg/beam/model/pipeline_v1"
)

// Elements takes the counts of the wanted collections' elements.
func Elements(infos []*pipepb.MonitoringInfo, wanted map[string]bool) map[string]int64 {
	counts := map[string]int64{}
	for _, info := range infos {
		if id := info.GetLabels()["PCOLLECTION"]; wanted[id] && info.GetUrn() == "beam:metric:element_count:v1" {
			count, _ := binary.Uvarint(info.GetPayload())
			counts[id] += int64(count)
		}
	}
	return counts
}
