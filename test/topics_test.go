package test

import (
	"fmt"
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
)

// createInternalTopics does what an operator would, whose application may not create topics.
func (j *job) createInternalTopics() {
	j.topic("shuffle", j.opts.Parallelism, "cleanup.policy", "delete", "retention.ms", "-1", "retention.bytes", "-1")
	j.topic("state", j.opts.Parallelism, "cleanup.policy", "compact", "delete.retention.ms", "86400000")
}

func TestATombstoneInTheShuffleTopicIsSkipped(t *testing.T) {
	eachParallelism(t, func(_ *testing.T, j *job) {
		j.createInternalTopics()
		for partition := range j.opts.Parallelism {
			j.broker.produce(j.shuffleTopic(), partition, []byte("key"), nil)
		}
		j.expectAll(numbers(j.s, 10), numberTexts(10))
		j.run()
	})
}

func TestAnUnreadableRecordStopsTheJobWithItsPlace(t *testing.T) {
	for name, c := range map[string]struct {
		topic       func(*job) string
		value, says string
	}{
		"text in the shuffle topic":  {(*job).shuffleTopic, "hello", "not a Weir shuffle record"},
		"an empty shuffle record":    {(*job).shuffleTopic, "", "not a Weir shuffle record"},
		"a damaged shuffle record":   {(*job).shuffleTopic, "W\x01\x00\x02\x01x1234", "checksum"},
		"a shuffle record too new":   {(*job).shuffleTopic, "W\x09\x00", "format version 9"},
		"a state record that is new": {(*job).stateTopic, "\x09", "format version 9"},
	} {
		t.Run(name, func(t *testing.T) {
			eachParallelism(t, func(_ *testing.T, j *job) {
				topic, last := c.topic(j), j.opts.Parallelism-1
				j.createInternalTopics()
				j.broker.produce(topic, last, []byte("key"), nil)
				offset := j.broker.produce(topic, last, []byte("key"), []byte(c.value))
				numbers(j.s, 10)
				j.fails(fmt.Sprintf("topic %s, partition %d, offset %d", topic, last, offset), c.says)
			})
		})
	}
}

func TestALeftoverTopicOfAnotherSizeIsRefused(t *testing.T) {
	eachParallelism(t, func(_ *testing.T, j *job) {
		j.broker.createTopic(j.shuffleTopic(), 3)
		beam.Impulse(j.s)
		j.fails(j.shuffleTopic()+" has 3 partitions", "new application id")
	})
}
