package dlq_test

import (
	"crypto/rand"
	"fmt"
	"strings"
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/dlq"
	"github.com/weirstream/weir/kafkaio"
)

// topicWith creates a topic of one partition, with settings given as name=value.
func (e env) topicWith(settings ...string) string {
	e.Helper()
	name, config := "dlq-test-"+rand.Text(), map[string]*string{}
	for _, setting := range settings {
		key, value, _ := strings.Cut(setting, "=")
		config[key] = &value
	}
	_, err := kadm.NewClient(e.client).CreateTopic(e.Context(), 1, 1, config, name)
	must(e.T, err)
	e.deleteLater(name)
	return name
}

func (e env) requireRefusedAsCompacted(source, policy string, opts ...dlq.Option) {
	e.Helper()
	dead := e.topicWith("cleanup.policy=" + policy)
	_, err := e.try(func(s beam.Scope) {
		dlq.Write(s, e.cluster, dead, weir.Apply(e.chain(s, source, kafkaio.StopAtEnd()), "Refuse", refuse).Result().Failures, opts...)
	})
	for _, part := range []string{"dlq.Write", dead, "cleanup.policy=" + policy, "key", "compaction", "cleanup.policy=delete"} {
		if !strings.Contains(fmt.Sprint(err), part) {
			e.Fatalf("the error lacks %q: %v", part, err)
		}
	}
	ends, err := kadm.NewClient(e.client).ListEndOffsets(e.Context(), dead)
	must(e.T, err)
	equal(e.T, ends[dead][0].Offset, 0)
}

func TestACompactedTopicIsRefusedBeforeAnyLetter(t *testing.T) {
	onEachRunner(t, func(e env) {
		e.requireRefusedAsCompacted(e.topic(roomy, &kgo.Record{Key: []byte("k")}), "compact")
	})
}

func TestWeirRefusesACompactedTopicAtTheStartWithNoInput(t *testing.T) {
	e := onWeir(t)
	e.requireRefusedAsCompacted(e.topic(roomy), "compact,delete")
	e.requireRefusedAsCompacted(e.topic(roomy), "compact", dlq.AtLeastOnce())
}

func TestATopicThatCompactsOnlyWhatRetentionDeletesIsAccepted(t *testing.T) {
	e := onWeir(t)
	dead := e.topicWith("cleanup.policy=compact,delete", "retention.ms=86400000", "min.compaction.lag.ms=86400000")
	e.refuseAll(e.topic(roomy, &kgo.Record{Key: []byte("k")}, &kgo.Record{Key: []byte("k")}), dead)
	equal(t, len(e.read(dead)), 2)
}

// Only Apache Kafka compresses batches itself.
func TestALetterThatIsCutToFitLeavesRoomForTheBrokersCompression(t *testing.T) {
	e := onWeir(t)
	const limit = 1_000_000
	source, dead := e.topic(roomy), e.topicWith(fmt.Sprint("max.message.bytes=", limit), "compression.type=snappy")
	// Some of these leave just enough room for the shortest diagnosis.
	for size := limit - 900; size < limit-400; size += 50 {
		e.produce(source, &kgo.Record{Value: noise(size)})
	}
	e.refuseAll(source, dead)
	equal(t, len(e.read(dead)), 10)
}
