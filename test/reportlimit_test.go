//go:build !kafka

package test

import (
	"fmt"
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

func TestABrokerThatAllowsLittleOffsetMetadataCostsOnlyTheReport(t *testing.T) {
	for limit, want := range map[int]string{30: `{"weir":1,"slot":0}`, 0: ""} {
		t.Run(fmt.Sprint("limit=", limit), func(t *testing.T) {
			j := newJob(t, 1)
			j.broker.fake.ControlKey(int16(kmsg.TxnOffsetCommit), func(req kmsg.Request) (kmsg.Response, error, bool) {
				j.broker.fake.KeepControl()
				if metadata := req.(*kmsg.TxnOffsetCommitRequest).Topics[0].Partitions[0].Metadata; metadata != nil && len(*metadata) > limit {
					return refuseOffsets(req, kerr.OffsetMetadataTooLarge.Code), nil, true
				}
				return nil, nil, false
			})
			j.expectAll(beam.Reshuffle(j.s, numbers(j.s, 10)), numberTexts(10))
			j.run()
			if got, ok := j.groupOffsets().Lookup(j.shuffleTopic(), 0); !ok || got.Metadata != want {
				t.Errorf("the offset is %+v, want the metadata %q", got, want)
			}
		})
	}
}
