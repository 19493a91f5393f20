//go:build kafka

package logins

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/kafkaio"
	"github.com/weirstream/weir/test/internal/harness"
)

// stream is a job that copies a topic through a shuffle.
type stream struct {
	*harness.Job
	in, out harness.Topic
	sent    []string
}

// newStream returns one whose runner and steps have the settings.
func newStream(t *testing.T, config clientConfig) *stream {
	s := &stream{Job: harness.NewJob(t, 2)}
	s.Opts.BootstrapServers, s.Opts.ClientConfig = nil, string(config)
	s.in, s.out = s.CreateTopic("in", 2), s.CreateTopic("out", 1)
	t.Cleanup(func() { requireNoSecret(t, s.Log.String()) })
	return s
}

func (s *stream) copyWith(cluster kafkaio.Cluster) {
	kafkaio.Write(s.S, cluster, s.out.Name, beam.Reshuffle(s.S, kafkaio.Read(s.S, cluster, s.in.Name)))
}

// send writes a record to each partition.
func (s *stream) send() {
	for partition := range 2 {
		value := fmt.Sprint("order ", len(s.sent))
		s.in.WriteText(partition, value)
		s.sent = append(s.sent, value)
	}
}

// requireFlow sends more, and requires that the output has all that was ever sent, each once.
func (s *stream) requireFlow() {
	s.T.Helper()
	s.send()
	s.out.AwaitText(s.sent...)
}

// awaitAllIn waits for a topic to have all that was sent, at least once.
func (s *stream) awaitAllIn(topic harness.Topic) {
	missing := slices.Clone(s.sent)
	s.Broker.AwaitCommitted(topic.Name, func(r *kgo.Record) bool {
		missing = slices.DeleteFunc(missing, func(value string) bool { return value == string(r.Value) })
		return len(missing) == 0
	})
}

// after does something, and waits for the runner to log a text once more.
func (s *stream) after(do func(), text string) {
	s.T.Helper()
	before := strings.Count(s.Log.String(), text)
	do()
	harness.Eventually(s.T, "the log to say "+text, func() bool { return strings.Count(s.Log.String(), text) > before })
}

const (
	cutOff      = "Kafka cannot be reached"
	reconnected = "Kafka can be reached again"
)

func requireNoSecret(t *testing.T, text string) {
	t.Helper()
	// A token starts with its header.
	if strings.Contains(text, "hunter2") || strings.Contains(text, encode([]byte(`{"alg"`))) {
		t.Errorf("a secret is in:\n%s", text)
	}
}
