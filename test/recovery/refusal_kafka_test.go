//go:build kafka

package recovery

import (
	"slices"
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
			eachWrite(t, func(_ *testing.T, j *harness.Job, opts ...kafkaio.WriteOption) {
				out := j.CreateTopic("out", 1, "compression.type", codec, "max.message.bytes", "200000")
				// A run of one size fills batches to the brim: 61 bytes of header, and 25 records with 9 bytes of framing each.
				sizes := slices.Repeat([]int{7988}, 100)
				// This one is over the room that is left for compression, and yet fits.
				sizes[70] = 200_000 - 300
				requireNoise(j, out, &emitNoise{Sizes: sizes}, opts...)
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
		"a future time": {nil, kafkaio.Record{Key: key, Timestamp: future},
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
