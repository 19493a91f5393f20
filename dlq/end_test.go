package dlq_test

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/dlq"
	"github.com/weirstream/weir/kafkaio"
)

// asNamed makes the record that its input's value names.
var asNamed = weir.MapFn(func(in kafkaio.Record) (kafkaio.Record, error) {
	out := kafkaio.Record{Key: []byte("k"), Value: in.Value}
	switch name := string(in.Value); name {
	case "error":
		return out, errRefused
	case "large":
		out.Key = noise(5000)
	case "null key":
		out.Key = nil
	case "empty key":
		out.Key = []byte{}
	case "year 55840":
		out.Timestamp = time.Unix(1_700_000_000_000, 0)
	case "year 1969":
		out.Timestamp = time.Unix(-1000, 0)
	default:
		if ahead, err := time.ParseDuration(name); err == nil {
			out.Timestamp = time.Now().Add(ahead)
		}
	}
	return out, nil
})

func (e env) named(s beam.Scope, names ...string) weir.Composer[kafkaio.Record] {
	source := e.topic(roomy)
	for _, name := range names {
		e.produce(source, &kgo.Record{Value: []byte(name)})
	}
	return weir.Apply(e.chain(s, source, kafkaio.StopAtEnd()), "Make", asNamed)
}

// requireEnds compares a topic's values, and the failures as "origin: type".
func (e env) requireEnds(topic string, values []string, failures []weir.Failure, failed ...string) {
	e.Helper()
	var gotValues, gotFailed []string
	for _, f := range failures {
		origin, err := dlq.KafkaRecord(f)
		must(e.T, err)
		gotFailed = append(gotFailed, fmt.Sprintf("%s: %s", origin.Value, f.ExceptionType))
	}
	equal(e.T, slices.Sorted(slices.Values(gotFailed)), slices.Sorted(slices.Values(failed)))
	for _, r := range e.records(topic, len(values)) {
		gotValues = append(gotValues, string(r.Value))
	}
	equal(e.T, slices.Sorted(slices.Values(gotValues)), slices.Sorted(slices.Values(values)))
}

func TestEndInTopicMakesAFailureOfEachRecordThatTheTopicWouldRefuse(t *testing.T) {
	onEachRunner(t, func(e env) {
		out := e.topicWith("max.message.bytes=2000", "cleanup.policy=compact", "message.timestamp.after.max.ms=3600000", "message.timestamp.before.max.ms=86400000")
		good := []string{"plain", "empty key", "50m", "-23h"}
		failures := e.run(func(s beam.Scope) beam.PCollection {
			return dlq.EndInTopic(s, e.cluster, out, e.named(s, append(good, "error", "large", "null key", "61m", "-25h", "year 55840")...))
		})
		e.requireEnds(out, good, failures, "error: *errors.errorString", "large: *dlq.tooLargeError", "null key: *dlq.nullKeyError",
			"61m: *dlq.timestampError", "-25h: *dlq.timestampError", "year 55840: *dlq.timestampError")
		for _, f := range failures[:5] {
			if f.PipelineStep != "EndInTopic("+out+")" || !strings.Contains(f.ExceptionMessage, out) {
				e.Errorf("the step %q says %q", f.PipelineStep, f.ExceptionMessage)
			}
		}
	})
}

func TestEndInTopicPassesWhatALenientTopicTakesAndMayBeCalledTwice(t *testing.T) {
	e := onWeir(t)
	out := e.topicWith("message.timestamp.type=LogAppendTime", "message.timestamp.after.max.ms=1000", "message.timestamp.before.max.ms=1000")
	good := []string{"null key", "61m", "-25h", "year 1969"}
	failures := e.run(func(s beam.Scope) beam.PCollection {
		chain := e.named(s, append(good, "year 55840")...)
		return beam.Flatten(s, dlq.EndInTopic(s, e.cluster, out, chain), dlq.EndInTopic(s, e.cluster, out, chain), dlq.EndInTopic(s, e.cluster, out, chain, kafkaio.AtLeastOnce()))
	})
	e.requireEnds(out, slices.Repeat(good, 3), failures, slices.Repeat([]string{"year 55840: *dlq.timestampError"}, 3)...)
}

func TestOnlyATopicThatKeepsTheProducersCompressionTakesATimeBefore1970(t *testing.T) {
	e := onWeir(t)
	for _, codec := range []string{"producer", "uncompressed", "gzip"} {
		out := e.topicWith("compression.type=" + codec)
		failures := e.run(func(s beam.Scope) beam.PCollection {
			return dlq.EndInTopic(s, e.cluster, out, e.named(s, "plain", "year 1969"))
		})
		if codec == "producer" {
			e.requireEnds(out, []string{"plain", "year 1969"}, failures)
		} else {
			e.requireEnds(out, []string{"plain"}, failures, "year 1969: *dlq.timestampError")
		}
	}
}

// describing returns an env whose broker asks answer how to answer each request for a topic's settings: 0 is as usual.
func describing(t *testing.T, answer func(topic string) (code int16)) env {
	fake, err := kfake.NewCluster(kfake.NumBrokers(1))
	must(t, err)
	t.Cleanup(fake.Close)
	fake.ControlKey(int16(kmsg.DescribeConfigs), func(r kmsg.Request) (kmsg.Response, error, bool) {
		fake.KeepControl()
		req := r.(*kmsg.DescribeConfigsRequest)
		resp, asked := req.ResponseKind().(*kmsg.DescribeConfigsResponse), req.Resources[0]
		code := answer(asked.ResourceName)
		resp.Resources = []kmsg.DescribeConfigsResponseResource{{ErrorCode: code, ResourceType: asked.ResourceType, ResourceName: asked.ResourceName}}
		return resp, nil, code != 0
	})
	t.Setenv("WEIR_TEST_KAFKA", fake.ListenAddrs()[0])
	return onWeir(t)
}

func TestEndInTopicWithSettingsThatMayNotBeDescribed(t *testing.T) {
	var out atomic.Value
	e := describing(t, func(topic string) int16 {
		if topic == out.Load() {
			return kerr.TopicAuthorizationFailed.Code
		}
		return 0
	})
	topic := e.topicWith()
	out.Store(topic)
	failures := e.run(func(s beam.Scope) beam.PCollection {
		return dlq.EndInTopic(s, e.cluster, topic, e.named(s, "large", "null key", "-25h", "year 55840"))
	})
	e.requireEnds(topic, []string{"large", "null key", "-25h"}, failures, "year 55840: *dlq.timestampError")
}

func TestASlowOrUnreadyBrokerMakesNoDeadLetterOfAGoodRecord(t *testing.T) {
	const timeout = 300 * time.Millisecond
	var out atomic.Value
	var asked atomic.Int32
	e := describing(t, func(topic string) int16 {
		if topic != out.Load() {
			return 0
		}
		// The runner asks first, and then the step.
		if asked.Add(1) == 2 {
			time.Sleep(2 * timeout)
			return kerr.RequestTimedOut.Code
		}
		return 0
	})
	topic := e.topicWith()
	out.Store(topic)
	failures := e.run(func(s beam.Scope) beam.PCollection {
		return dlq.EndInTopic(s, e.cluster, topic, e.named(s, "plain").With(weir.Timeout(timeout)))
	})
	e.requireEnds(topic, []string{"plain"}, failures)
	equal(t, asked.Load(), 3)
}

func TestEndInTopicStopsTheJobAtAMissingTopic(t *testing.T) {
	e := onWeir(t)
	e.runner = "prism" // Weir finds out before any step is set up.
	_, err := e.try(func(s beam.Scope) { dlq.EndInTopic(s, e.cluster, "nowhere", e.named(s, "plain")) })
	if text := fmt.Sprint(err); !strings.Contains(text, `"nowhere": it does not exist`) {
		t.Errorf("the job gave %v", err)
	}
}
