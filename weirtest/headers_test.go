package weirtest_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/dlq"
	"github.com/weirstream/weir/kafkaio"
	"github.com/weirstream/weir/weirtest"
)

// ownHeaders has room to spare, which an append must not share between outputs.
var ownHeaders = append(make([]kafkaio.Header, 0, 8), kafkaio.Header{Key: "own", Value: []byte("step")})

func withOwnHeader(text string) (kafkaio.Record, error) {
	return kafkaio.Record{Value: []byte(text), Headers: ownHeaders}, nil
}

var (
	toHeaded  = weir.MapFn(withOwnHeader)
	toRecords = weir.BatchFn(4, func(_ context.Context, texts []string) (all []weir.Outcome[kafkaio.Record], _ error) {
		for _, text := range texts {
			r, _ := withOwnHeader(text)
			all = append(all, weir.Outcome[kafkaio.Record]{Value: r})
		}
		return all, nil
	})
	onceByValue  = weir.DedupeFn(func(text string) string { return text })
	laterByValue = weir.RetryLaterFn(func(text string) string { return text })
)

type texted = weir.Composer[string]

// headersOf returns those that come out for a record with the usual ones.
func headersOf(t *testing.T, pipeline weirtest.Pipeline) string {
	d := weirtest.NewDriver(t, pipeline)
	in := kafkaio.Record{Value: []byte("v")}
	for _, h := range strings.Fields("traceparent=00-1 x-b3-a=1 own=origin __value_schema_id=7 x-b3-a=2 __weir.replay.count=1") {
		key, value, _ := strings.Cut(h, "=")
		in.Headers = append(in.Headers, kafkaio.Header{Key: key, Value: []byte(value)})
	}
	d.PutRecords("in", in)
	var all []string
	for _, r := range d.Read("out") {
		for _, h := range r.Headers {
			all = append(all, fmt.Sprintf("%s=%s", h.Key, h.Value))
		}
	}
	if spare := ownHeaders[:2][1]; spare.Key != "" {
		t.Errorf("the step's own array has got the header %q", spare.Key)
	}
	return strings.Join(all, " ")
}

func carrying(option weir.Option, build func(texted) weir.Composer[kafkaio.Record]) weirtest.Pipeline {
	return func(s beam.Scope, cluster kafkaio.Cluster) {
		dlq.Write(s, cluster, "dlq", dlq.EndInTopic(s, cluster, "out", build(weir.Apply(chain(s, cluster).With(option), "Text", valueText))))
	}
}

func heading(c texted) weir.Composer[kafkaio.Record] { return weir.Apply(c, "Encode", toHeaded) }

func TestAnOutputGetsTheNamedHeadersOfItsOrigin(t *testing.T) {
	for names, want := range map[string]string{
		"":                           "own=step traceparent=00-1 x-b3-a=1 x-b3-a=2",
		"*":                          "own=step traceparent=00-1 x-b3-a=1 x-b3-a=2",
		"traceparent tracestate own": "own=step traceparent=00-1",
		"x-b3-* __value_schema_id":   "own=step x-b3-a=1 __value_schema_id=7 x-b3-a=2",
		"trace Traceparent":          "own=step",
	} {
		if got := headersOf(t, carrying(kafkaio.CarryHeaders(strings.Fields(names)...), heading)); got != want {
			t.Errorf("CarryHeaders(%q) gives %q, want %q", names, got, want)
		}
	}
}

func TestHeadersAreCarriedByEveryKindOfStep(t *testing.T) {
	carry := kafkaio.CarryHeaders("traceparent")
	for name, build := range map[string]func(texted) weir.Composer[kafkaio.Record]{
		"plain": func(c texted) weir.Composer[kafkaio.Record] { return weir.Apply(c, "X", toHeaded, carry) },
		"concurrent": func(c texted) weir.Composer[kafkaio.Record] {
			return weir.Apply(c, "X", toHeaded, carry, weir.Concurrent(4))
		},
		"batch": func(c texted) weir.Composer[kafkaio.Record] { return weir.Apply(c, "X", toRecords, carry) },
		"with state": func(c texted) weir.Composer[kafkaio.Record] {
			return weir.Apply(c, "X", toHeaded, carry, laterByValue(time.Minute))
		},
		"behind shuffles": func(c texted) weir.Composer[kafkaio.Record] {
			return heading(weir.Apply(c.With(carry), "Once", onceByValue(time.Hour)).Reshuffle("Spread"))
		},
	} {
		if got := headersOf(t, carrying(weir.DefaultInput(), build)); got != "own=step traceparent=00-1" {
			t.Errorf("%s: the headers are %q", name, got)
		}
	}
	if got := headersOf(t, carrying(weir.DefaultInput(), heading)); got != "own=step" {
		t.Errorf("without the option the headers are %q", got)
	}
}

func TestCarryHeadersIsRefusedWhereItWouldCarryNothing(t *testing.T) {
	carry := kafkaio.CarryHeaders()
	for want, build := range map[string]func(weir.Composer[kafkaio.Record]){
		"call WithOrigin(dlq.KafkaOrigin) first": func(c weir.Composer[kafkaio.Record]) { c.WithoutOrigin().With(carry) },
		"this one's is string":                   func(c weir.Composer[kafkaio.Record]) { weir.Apply(c, "Text", valueText, carry) },
		"is given an empty name":                 func(c weir.Composer[kafkaio.Record]) { weir.Apply(c, "X", addressed, kafkaio.CarryHeaders("")) },
	} {
		if got := refusalOf(t, func(s beam.Scope, cluster kafkaio.Cluster) { build(chain(s, cluster)) }); !strings.Contains(got, want) {
			t.Errorf("it is refused with %q, want %q", got, want)
		}
	}
}

func TestCarriedHeadersCountAgainstATopicsLimit(t *testing.T) {
	for _, calls := range []int{1, 4} {
		d := weirtest.NewDriver(t, func(s beam.Scope, cluster kafkaio.Cluster) {
			records := heading(weir.Apply(chain(s, cluster), "Text", valueText)).With(kafkaio.CarryHeaders())
			if calls > 1 {
				records = weir.Apply(records, "Size", dlq.CheckSize(cluster, "out"), weir.Concurrent(calls))
				kafkaio.Write(s, cluster, "out", records.Result().Output)
				dlq.Write(s, cluster, "dlq", records.Result().Failures)
			} else {
				dlq.Write(s, cluster, "dlq", dlq.EndInTopic(s, cluster, "out", records))
			}
		})
		d.PutRecords("in", kafkaio.Record{Value: make([]byte, 1_040_000), Headers: []kafkaio.Header{{Key: "baggage", Value: make([]byte, 20_000)}}})
		if letters := d.DeadLetters("dlq"); len(letters) != 1 || letters[0].ExceptionType != "*dlq.tooLargeError" {
			t.Errorf("with %d calls at once there are %d letters", calls, len(letters))
		}
	}
}
