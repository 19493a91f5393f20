package dlq_test

import (
	"crypto/rand"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/dlq"
	"github.com/weirstream/weir/internal/kafka/spec"
	"github.com/weirstream/weir/internal/letters/format"
	"github.com/weirstream/weir/kafkaio"
)

const roomy = 1 << 20

// noise cannot be compressed to fit.
func noise(size int) []byte {
	b := make([]byte, size)
	rand.Read(b)
	return b
}

func TestADeadLetterIsItsSourceRecordWithADiagnosis(t *testing.T) {
	onEachRunner(t, func(e env) {
		start := time.Now().Truncate(time.Millisecond)
		old := start.Add(-time.Hour)
		sources := []*kgo.Record{
			{Key: []byte{}, Value: []byte("caf\xe9"), Timestamp: old, Headers: []kgo.RecordHeader{{Key: "h", Value: []byte{0, 255}}, {Key: "h"}, {Key: "h", Value: []byte{}}}},
			{Key: []byte("tombstone"), Timestamp: old, Headers: []kgo.RecordHeader{{Key: "__streams.errors.offset", Value: []byte("99")}}},
			{Value: noise(100_000), Timestamp: old, Headers: []kgo.RecordHeader{{Key: "longer than any text"}}},
		}
		source, dead := e.topic(roomy, sources...), e.topic(roomy)
		written := e.refuseAll(source, dead)

		for i, letter := range e.records(dead, len(sources)) {
			want := sources[i]
			equal(e.T, [][]byte{letter.Key, letter.Value}, [][]byte{want.Key, want.Value})
			equal(e.T, letter.Headers[:len(want.Headers)], want.Headers)
			for name, value := range map[string]string{
				"exception": "*errors.errorString", "message": "refused", "stacktrace": "", "topic": source, "partition": "0", "offset": strconv.Itoa(i),
			} {
				equal(e.T, lastHeader(letter, "__streams.errors."+name), value)
			}
			if letter.Timestamp.Before(start) {
				e.Errorf("letter %d has the timestamp %v, from before its failure", i, letter.Timestamp)
			}
		}
		read := e.read(dead)
		equalFailures(e.T, read, written)
		origin, err := dlq.KafkaRecord(read[2])
		must(e.T, err)
		equal(e.T, origin.Value, sources[2].Value)
		equal(e.T, origin.Timestamp, old)
	})
}

func TestARecordNearTheLimitIsStillDeadLettered(t *testing.T) {
	const limit = 20_000
	onEachRunner(t, func(e env) {
		fits := noise(limit - 1000)
		source, dead := e.topic(limit, &kgo.Record{Value: fits}, &kgo.Record{Value: noise(limit - 150)}), e.topic(limit)
		e.refuseAll(source, dead)

		// A second dead-letter topic shows that what was omitted stays marked so.
		again := e.topic(limit)
		result, err := e.try(func(s beam.Scope) { dlq.Write(s, e.cluster, again, dlq.Read(s, e.cluster, dead, kafkaio.StopAtEnd())) })
		must(e.T, err)
		var omitted int64
		for _, c := range result.Metrics().AllMetrics().Counters() {
			if c.Namespace() == "weir.dlq" && c.Name() == "omitted_origins" {
				omitted += c.Result()
			}
		}
		equal(e.T, omitted, 1)

		got := e.read(again)
		equal(e.T, len(got), 2)
		origin, err := dlq.KafkaRecord(got[0])
		must(e.T, err)
		equal(e.T, origin.Value, fits)
		if !strings.HasSuffix(got[0].InputElement, "[cut to fit]") || got[0].ExceptionMessage != "refused" {
			e.Errorf("the diagnosis is %q, with the input %q", got[0].ExceptionMessage, got[0].InputElement)
		}
		if _, err := dlq.KafkaRecord(got[1]); !strings.Contains(fmt.Sprint(err), fmt.Sprintf("%q, partition 0, offset 1", source)) {
			e.Errorf("the omitted origin gave %v", err)
		}
	})
}

func TestARecordThatFailsFiftyReplaysDoesNotGrow(t *testing.T) {
	e := onWeir(t)
	source, dead := e.topic(roomy, &kgo.Record{Value: []byte("poison")}), e.topic(roomy)
	e.runWithoutEnd(func(s beam.Scope) {
		dlq.Write(s, e.cluster, dead, weir.Apply(e.chain(s, source), "Refuse", refuse).Result().Failures)
	})
	var once int
	for replays := range 51 {
		written := e.records(dead, replays+1)[replays]
		r := &spec.Record{Value: written.Value}
		for _, h := range written.Headers {
			r.Headers = append(r.Headers, spec.Header(h))
		}
		letter, err := format.Parse(r)
		must(t, err)
		equal(t, letter.Replays, replays)
		equal(t, letter.First, format.Coordinates{Topic: source})
		const digits = 20 // of offsets, counts and times
		if replays == 1 {
			once = r.Size()
		} else if replays > 1 && r.Size() > once+digits {
			t.Fatalf("the letter grew from %d to %d bytes in %d replays", once, r.Size(), replays)
		}

		r, err = letter.Replay()
		must(t, err)
		again := &kgo.Record{Value: r.Value}
		for _, h := range r.Headers {
			again.Headers = append(again.Headers, kgo.RecordHeader(h))
		}
		e.produce(source, again)
	}
}

func TestAnOutputTooLargeForItsTopic(t *testing.T) {
	onEachRunner(t, func(e env) {
		source, small := e.topic(roomy, &kgo.Record{Value: noise(5000)}, &kgo.Record{Value: []byte("fits")}), e.topic(2000)

		failures := e.run(func(s beam.Scope) beam.PCollection {
			res := weir.Apply(e.chain(s, source, kafkaio.StopAtEnd()), "Size", dlq.CheckSize(e.cluster, small)).Result()
			kafkaio.Write(s, e.cluster, small, res.Output)
			return res.Failures
		})
		equal(e.T, string(e.records(small, 1)[0].Value), "fits")
		if len(failures) != 1 || failures[0].ExceptionType != "*dlq.tooLargeError" || !strings.Contains(failures[0].ExceptionMessage, small) {
			e.Errorf("with the check, the failures are %.200v", failures)
		}

		_, err := e.try(func(s beam.Scope) {
			kafkaio.Write(s, e.cluster, small, kafkaio.Read(s, e.cluster, source, kafkaio.StopAtEnd()))
		})
		if text := fmt.Sprint(err); !strings.Contains(text, small) || !strings.Contains(text, "max.message.bytes") {
			e.Errorf("without the check, the job gave %v", err)
		}
	})
}

func TestAMissingTopicStopsTheJob(t *testing.T) {
	e := onWeir(t)
	source := e.topic(roomy, &kgo.Record{})
	for _, build := range []func(beam.Scope){
		func(s beam.Scope) {
			dlq.Write(s, e.cluster, "nowhere", weir.Apply(e.chain(s, source, kafkaio.StopAtEnd()), "Refuse", refuse).Result().Failures)
		},
		func(s beam.Scope) {
			weir.Apply(e.chain(s, source, kafkaio.StopAtEnd()), "Size", dlq.CheckSize(e.cluster, "nowhere")).Result()
		},
	} {
		if _, err := e.try(build); !strings.Contains(fmt.Sprint(err), "nowhere") {
			t.Errorf("the job gave %v", err)
		}
	}
}

func TestReadTakesOtherSystemsLettersAndReportsStrayRecords(t *testing.T) {
	e := onWeir(t)
	streams := &kgo.Record{Value: []byte("\xff"), Timestamp: time.Now().Truncate(time.Millisecond)}
	for name, value := range map[string]string{
		"exception": "java.lang.Error", "message": "caf\xe9", "stacktrace": strings.Repeat("at x\n", 9000), "topic": "in", "partition": "1", "offset": "2",
	} {
		streams.Headers = append(streams.Headers, kgo.RecordHeader{Key: "__streams.errors." + name, Value: []byte(value)})
	}
	dead := e.topic(roomy, streams, &kgo.Record{Value: []byte("stray")})

	got := e.read(dead)
	equal(t, len(got), 2)
	equal(t, []string{got[0].ExceptionType, got[0].ExceptionMessage, got[0].OriginElement}, []string{"java.lang.Error", `bytes:"caf\xe9"`, `bytes:"\xff"`})
	equal(t, len(got[0].StackTrace), 16<<10)
	origin, err := dlq.KafkaRecord(got[0])
	must(t, err)
	equal(t, origin, kafkaio.Record{Topic: "in", Partition: 1, Offset: 2, Timestamp: streams.Timestamp, Value: streams.Value})
	equal(t, []string{got[1].PipelineStep, got[1].InputElement}, []string{"dlq.Read", dead + "/0@1"})
}
