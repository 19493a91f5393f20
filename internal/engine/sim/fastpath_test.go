package sim_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/google/go-cmp/cmp"

	"github.com/weirstream/weir/internal/compose/resume"
	"github.com/weirstream/weir/internal/engine/bundle"
	"github.com/weirstream/weir/internal/engine/sim"
	"github.com/weirstream/weir/internal/gosdk"
	"github.com/weirstream/weir/internal/kafka/spec"
	"github.com/weirstream/weir/internal/model/metric"
	"github.com/weirstream/weir/internal/model/window"
	"github.com/weirstream/weir/internal/plan"
)

func randomRecords(r *rand.Rand) (input []sim.Arrival) {
	for i := range 60 {
		record := spec.Record{Topic: "in", Partition: r.Int32N(3), Timestamp: int64(i * 10), Value: fmt.Append(nil, r.IntN(1000))}
		switch r.IntN(6) {
		case 0:
			record.Key, record.Value = []byte{}, nil
		case 1:
			record.Key, record.Headers = []byte("k"), []spec.Header{{Key: "h", Value: fmt.Append(nil, i)}, {Key: "h"}}
		case 2:
			record.Timestamp, record.Value = spec.NoTimestamp, []byte(strings.Repeat("v", r.IntN(300)))
		}
		input = append(input, sim.Arrival{At: window.Time(i / 8 * 100), Record: record})
	}
	return input
}

// resumedParcels returns orders for each entry that takes parcels, if the step Wrap is one.
func resumedParcels(t *testing.T, graph *plan.Plan, r *rand.Rand) (input []sim.Arrival) {
	op, source := graph.Resumes()
	if op == nil {
		return nil
	}
	wrap, _ := source.Catalog.Find("Wrap")
	for _, entry := range source.Catalog {
		if entry.Input != wrap.Input {
			continue
		}
		for i := range 4 {
			var value bytes.Buffer
			must(t, beam.NewElementEncoder(reflect.TypeFor[parcel]()).Encode(parcel{Text: fmt.Sprint("resumed ", r.IntN(1000))}, &value))
			order := resume.Order{Step: entry.Name, Ticket: resume.Ticket{Entry: entry.Name, Shape: entry.Shape, Time: new(int64(i)), Value: value.Bytes()}}
			if entry.Tracked {
				order.Origin = (&spec.Record{Topic: "in", Offset: int64(1000 + i), Value: []byte("origin")}).Append(nil)
			}
			input = append(input, ordersAt(0, entry.Route, order))
		}
	}
	return input
}

// chainRun is all that a run of a random chain has done.
type chainRun struct {
	Calls   []string
	Topics  map[string][][]spec.Record
	Metrics metric.Set
	// Stop is the error that has ended the job, if one has.
	Stop string
	// State has the manifest with its stored names, and each step's counts.
	State []map[string][]byte
}

func runRandomChain(t *testing.T, seed uint64, general bool) chainRun {
	r := rand.New(rand.NewPCG(seed, 1))
	graph := planned(t, func(s beam.Scope) { randomChain(s, r) })
	for _, op := range graph.Ops {
		if stage, ok := op.Spec.(*plan.Stage); ok && general {
			stage.ReadsSource = false
		}
	}
	parcelCalls, parcelTries = nil, map[string]int{}
	var harness bundle.Harness = gosdk.InProcess{General: general}
	if r.IntN(4) == 0 {
		harness = &randomWatcher{harness, rand.New(rand.NewPCG(seed, 2))}
	}
	c := sim.New(sim.Config{
		Plan: graph, Harness: harness, Slots: 1 + r.IntN(2), Seed: seed,
		Budget: 64 << 20, BundleSize: 1 + r.IntN(12), Slow: r.IntN(2) == 0, Input: append(resumedParcels(t, graph, r), randomRecords(r)...),
	})
	metrics, err := c.Run(spec.WithStandIn(t.Context(), strictTopics{compacted: r.IntN(2) == 0}), 100, 3)
	run := chainRun{Calls: parcelCalls, Topics: map[string][][]spec.Record{}, Metrics: metrics}
	for _, topic := range []string{"out", "aside", "failures"} {
		run.Topics[topic] = c.Topic(topic, 1).Partitions
	}
	if err != nil {
		run.Stop = err.Error()
		return run // A backlog may be left, whose failures have the wall clock's time.
	}
	for slot := range c.Config.Slots {
		run.State = append(run.State, c.State(slot))
	}
	return run
}

var expectedStop = regexp.MustCompile(`stopped at|elements in a row failed`)

func TestTheFastPathDoesExactlyWhatTheGeneralOneDoes(t *testing.T) {
	var written strings.Builder
	resumed := false
	eachSeed(t, 100, func(t *testing.T, seed uint64) {
		general, fast := runRandomChain(t, seed, true), runRandomChain(t, seed, false)
		if !reflect.DeepEqual(general, fast) {
			t.Errorf("-general +fast:\n%.4000s", cmp.Diff(general, fast))
		}
		if fast.Stop != "" && !expectedStop.MatchString(fast.Stop) {
			t.Errorf("the job has stopped: %s", fast.Stop)
		}
		written.WriteString(fast.Stop)
		for _, record := range fast.Topics["failures"][0] {
			written.Write(record.Value)
		}
		for _, record := range fast.Topics["out"][0] {
			resumed = resumed || bytes.HasPrefix(record.Value, []byte("{resumed "))
		}
	})
	if !resumed {
		t.Error("no resumed element has reached the topic")
	}
	for _, kind := range []string{
		"refused: ", "panic: broken", "away once", "Attempts:2", "weir.nilOutputError", "OriginElement:from ", "sim_test.fate",
		"fatal error: stopped at", "checkParcel", "elements in a row failed",
		"dlq.tooLargeError", "dlq.nullKeyError", "weir.crashError", "weir.skippedError",
	} {
		if !strings.Contains(written.String(), kind) {
			t.Errorf("no failure or error has %q", kind)
		}
	}
}
