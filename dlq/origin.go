package dlq

import (
	"fmt"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/internal/kafka/spec"
	"github.com/weirstream/weir/internal/letters/failures"
	"github.com/weirstream/weir/kafkaio"
)

// KafkaOrigin is the origin that keeps the whole source record, never cut and
// never masked. Its text is the record's value. [KafkaRecord] gives the record back.
//
// Steps must not change the record's bytes in place; for those that do there is
// [weir.Composer.WithCopiedOrigin].
var KafkaOrigin = spec.Origin.(weir.Origin[kafkaio.Record])

// KafkaRecord returns the origin of a failure from a chain with [KafkaOrigin], or
// from a dead letter of Kafka Streams, Kafka Connect or Spring Kafka. It fails for any other
// origin, and for one of which [Write] or Kafka Streams kept only the coordinates.
func KafkaRecord(f weir.Failure) (kafkaio.Record, error) {
	if !hasKafkaOrigin(f) {
		return kafkaio.Record{}, fmt.Errorf("dlq: a failure of step %q has no Kafka record; give its chain dlq.KafkaOrigin", f.PipelineStep)
	}
	var r kafkaio.Record
	if err := r.UnmarshalBinary(f.OriginElementBytes); err != nil {
		return kafkaio.Record{}, fmt.Errorf("dlq: the origin of a failure of step %q: %w", f.PipelineStep, err)
	}
	if f.OriginElementCoder == failures.CoordinatesCoder {
		return kafkaio.Record{}, fmt.Errorf("dlq: the origin of a failure of step %q is not in its dead letter, being too large or left out by Kafka Streams; read it from topic %q, partition %d, offset %d",
			f.PipelineStep, r.Topic, r.Partition, r.Offset)
	}
	return r, nil
}

func hasKafkaOrigin(f weir.Failure) bool {
	return f.OriginElementCoder == failures.RecordCoder || f.OriginElementCoder == failures.CoordinatesCoder
}
