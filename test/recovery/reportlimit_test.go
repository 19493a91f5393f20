//go:build !kafka

package recovery

import (
	"fmt"
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/test/internal/harness"
	"github.com/weirstream/weir/test/internal/steps"
)

func TestABrokerThatAllowsLittleOffsetMetadataCostsOnlyTheReport(t *testing.T) {
	for limit, want := range map[int]string{30: `{"weir":1,"slot":0}`, 0: ""} {
		t.Run(fmt.Sprint("limit=", limit), func(t *testing.T) {
			j := harness.NewJob(t, 1)
			j.Broker.Fake.ControlKey(int16(kmsg.TxnOffsetCommit), func(req kmsg.Request) (kmsg.Response, error, bool) {
				j.Broker.Fake.KeepControl()
				if metadata := req.(*kmsg.TxnOffsetCommitRequest).Topics[0].Partitions[0].Metadata; metadata != nil && len(*metadata) > limit {
					return refuseOffsets(req, kerr.OffsetMetadataTooLarge.Code), nil, true
				}
				return nil, nil, false
			})
			j.ExpectAll(beam.Reshuffle(j.S, steps.Numbers(j.S, 10)), steps.NumberTexts(10))
			j.Run()
			if got, ok := j.GroupOffsets().Lookup(j.ShuffleTopic(), 0); !ok || got.Metadata != want {
				t.Errorf("the offset is %+v, want the metadata %q", got, want)
			}
		})
	}
}
