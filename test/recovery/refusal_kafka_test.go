//go:build kafka

package recovery

import (
	"strings"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/weirstream/weir/kafkaio"
	"github.com/weirstream/weir/test/internal/harness"
)

// The embedded broker compresses nothing itself, and checks neither keys nor timestamps.

func TestATopicWithItsOwnCompressionTakesRandomRecords(t *testing.T) {
	for _, codec := range []string{"zstd", "lz4", "snappy"} {
		t.Run(codec, func(t *testing.T) {
			eachWrite(t, func(t *testing.T, j *harness.Job, opts ...kafkaio.WriteOption) {
				out := j.CreateTopic("out", 1, "compression.type", codec, "max.message.bytes", "20000")
				// Some of these pairs would fill a batch to its last byte or two.
				var sizes []int
				for size := 9940; size < 9965; size++ {
					sizes = append(sizes, size, size)
				}
				// The last reaches into the room that is left for compression, and yet fits.
				requireNoise(j, out, &emitNoise{Sizes: append(sizes, 19_880)}, opts...)
				if strings.Contains(j.Log.String(), "refused a batch") {
					t.Error("the topic's settings were known, so no batch should have been refused")
				}
			})
		})
	}
}

func TestARecordThatTheBrokerRefusesStopsTheJobWithTheRuleAndTheStep(t *testing.T) {
	key, now := []byte("k"), time.Now().UTC().Truncate(time.Second)
	future, past := now.Add(48*time.Hour), now.Add(-48*time.Hour)
	for name, c := range map[string]struct {
		settings []string
		record   kafkaio.Record
		says     []string
	}{
		"a null key": {[]string{"cleanup.policy", "compact"}, kafkaio.Record{}, []string{"null key", "compacted", "give every record a key", "INVALID_RECORD"}},
		"a future time": {[]string{"message.timestamp.after.max.ms", "3600000"}, // That is the default only from Kafka 4 on.
			kafkaio.Record{Key: key, Timestamp: future},
			[]string{future.Format(time.RFC3339), "message.timestamp.after.max.ms of 3600000", "clear the record's Timestamp", "INVALID_TIMESTAMP"}},
		"a past time": {[]string{"message.timestamp.before.max.ms", "60000"}, kafkaio.Record{Key: key, Timestamp: past},
			[]string{past.Format(time.RFC3339), "message.timestamp.before.max.ms of 60000"}},
	} {
		t.Run(name, func(t *testing.T) {
			eachWrite(t, func(_ *testing.T, j *harness.Job, opts ...kafkaio.WriteOption) {
				out := j.CreateTopic("out", 1, c.settings...)
				kafkaio.Write(j.S.Scope("Pay"), j.Cluster(), out.Name, beam.Create(j.S, kafkaio.Record{Key: key}, c.record, kafkaio.Record{Key: key}), opts...)
				j.Fails(append(c.says, "Pay/kafkaio.Write("+out.Name+")")...)
			})
		})
	}
}
