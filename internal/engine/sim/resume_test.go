package sim_test

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	beamwindow "github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"
	"github.com/google/go-cmp/cmp"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/internal/compose/resume"
	"github.com/weirstream/weir/internal/engine/sim"
	"github.com/weirstream/weir/internal/kafka/spec"
	"github.com/weirstream/weir/internal/model/element"
	"github.com/weirstream/weir/internal/model/window"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/kafkaio"
)

func init() {
	register.Function1x2(byItself)
	register.Function3x0(eachOfGroup)
	register.Function1x1(typeAndInput)
	register.Iter1[string]()
	register.Emitter1[string]()
}

func byItself(v string) (string, string) { return v, v }

func eachOfGroup(_ string, next func(*string) bool, emit func(string)) {
	for v := ""; next(&v); {
		emit(v)
	}
}

func typeAndInput(f weir.Failure) string { return f.ExceptionType + " " + f.InputElement }

var (
	goOn     = weir.MapFn(func(v string) (string, error) { return v, nil })
	sameText = weir.JoinFn(func(v string) string { return v }, func(v string) string { return v }, func(l, _ string) (string, error) { return l, nil })

	laterByFirstByte = weir.RetryLaterFn(func(v string) string { return v[:1] })
	failOnSevens     = weir.MapFn(func(v string) (string, error) {
		if strings.HasSuffix(v, "7") {
			return v, weir.Transient(errors.New("it ends in 7"))
		}
		return v, nil
	})
)

func resumableValues(s beam.Scope) weir.Composer[string] {
	records := kafkaio.Read(s, nowhere, "in", kafkaio.OutOfOrder(outOfOrder*time.Millisecond))
	return weir.Of[string](s, beam.ParDo(s, valueOf, records)).With(weir.Resumable())
}

// orderFor returns the order to resume a text at an entry of a plan.
func orderFor(t *testing.T, p *plan.Plan, entry, value string, eventTime int) resume.Order {
	_, source := p.Resumes()
	found, ok := source.Catalog.Find(entry)
	if !ok {
		t.Fatalf("the catalog is %+v", source.Catalog)
	}
	return resume.Order{Step: entry, Ticket: resume.Ticket{Entry: entry, Shape: found.Shape, Time: new(int64(eventTime)), Value: element.AppendPrefixed(nil, []byte(value))}}
}

func ordersAt(at int, route string, orders ...resume.Order) sim.Arrival {
	return sim.Arrival{At: window.Time(at), Record: spec.Record{Topic: plan.UnboundResumeTopic, Key: []byte(route), Value: resume.EncodeOrders(orders)}}
}

// Beam's GroupByKey drops what is late, so an element that the watermark overtook on its way would be in neither count.
func TestAResumedElementIsOutputOrALetterUnderCrashesAndADrain(t *testing.T) {
	p := planned(t, func(s beam.Scope) {
		windowed := resumableValues(s).WindowInto("Window", beamwindow.NewFixedWindows(windowSize*time.Millisecond))
		result := weir.Apply(weir.Apply(weir.Apply(windowed, "First", goOn), "Second", goOn), "Third", goOn).Result()
		see(s, "grouped", beam.ParDo(s, eachOfGroup, beam.GroupByKey(s, beam.ParDo(s, byItself, result.Output))))
		see(s, "failed", beam.ParDo(s, typeAndInput, result.Failures))
	})
	const orders = 150
	job := sim.Config{Plan: p, Slow: true}
	for i := range orders {
		job.Input = append(job.Input, ordersAt(0, "First", orderFor(t, p, "First", fmt.Sprint("resumed ", i), 80*i)))
	}
	for _, a := range traffic() {
		a.At = 0
		job.Input = append(job.Input, a)
	}
	var grouped, late int64
	eachSeed(t, 30, func(t *testing.T, seed uint64) {
		_, got := drained(t, job, seed, 20)
		for i := range orders {
			value := fmt.Sprint("resumed ", i)
			in, failed := got["grouped"][value], got["failed"]["weir.lateError "+value]
			if grouped, late = grouped+in, late+failed; in+failed != 1 {
				t.Fatalf("%q was grouped %d times, and was a letter %d times", value, in, failed)
			}
		}
	})
	if grouped == 0 || late == 0 {
		t.Errorf("of all seeds' elements %d were grouped and %d were late", grouped, late)
	}
}

func TestLateElementsThatAreResumedTogetherMeetUnderCrashesAndRescales(t *testing.T) {
	p := planned(t, func(s beam.Scope) {
		values := resumableValues(s)
		pairs, alone := weir.LeftJoin(values, values, "Join", sameText.Within(time.Second), weir.FailUnmatched())
		see(s, "pairs", pairs.Result().Output)
		see(s, "alone", alone.Result().Output)
		see(s, "failed", beam.ParDo(s, typeAndInput, weir.Failures(pairs)))
	})
	job := sim.Config{Plan: p, Input: []sim.Arrival{arrival(0, 900_000, 0, "z")}}
	want := outcome{"pairs": once("z"), "alone": counts{}, "failed": counts{}}
	for i := range 20 {
		both, left, right := fmt.Sprint("both ", i), fmt.Sprint("left ", i), fmt.Sprint("right ", i)
		job.Input = append(job.Input, ordersAt(5000, "Join",
			orderFor(t, p, "Join (left)", both, i), orderFor(t, p, "Join (left)", left, i),
			orderFor(t, p, "Join (right)", right, i), orderFor(t, p, "Join (right)", both, i+1000)))
		want["pairs"][both], want["alone"][left], want["failed"]["weir.unmatchedError "+right] = 1, 1, 1
	}
	job.Input = append(job.Input, ordersAt(5000, "Gone", resume.Order{Step: "Gone", Ticket: resume.Ticket{Entry: "Gone"}}))
	want["failed"]["weir.resumeError "] = 1
	job.DrainAfter = 1 << 30
	eachSeed(t, 12, func(t *testing.T, seed uint64) {
		_, got := disturb(t, job, seed)
		want.mustBe(t, outcome{"pairs": got["pairs"], "alone": got["alone"], "failed": got["failed"]})
	})
}

func TestADrainGivesEachParkedElementOneLastAttemptUnderCrashes(t *testing.T) {
	job := sim.Config{Input: traffic(), Plan: planned(t, func(s beam.Scope) {
		result := weir.Apply(resumableValues(s), "Call", failOnSevens, laterByFirstByte(time.Second, 1000*time.Hour)).Result()
		see(s, "ended", result.Output)
		see(s, "ended", beam.ParDo(s, typeAndInput, result.Failures))
	})}
	eachSeed(t, 12, func(t *testing.T, seed uint64) {
		c, got := drained(t, job, seed, 60)
		want := counts{}
		for _, a := range readOf(t, c, job.Input) {
			if value := string(a.Value); strings.HasSuffix(value, "7") {
				want["*errors.errorString "+value]++
			} else {
				want[value]++
			}
		}
		if !maps.Equal(got["ended"], want) || c.Now > 3_600_000 {
			t.Errorf("at %d ms these have ended: %v, want %v", c.Now, got["ended"], want)
		}
	})
}

func TestResumableStepsStayFusedAndShowAsThemselves(t *testing.T) {
	describe := func(opts ...weir.Option) (stages, graph []string) {
		p := planned(t, func(s beam.Scope) {
			values := weir.Of[string](s, beam.ParDo(s, valueOf, kafkaio.Read(s, nowhere, "in"))).With(opts...)
			left, right := weir.Apply(weir.Apply(values, "First", goOn), "Second", goOn), weir.Apply(values, "Other", goOn)
			pairs := weir.Apply(weir.Join(left, right, "Join", sameText.Within(time.Second)), "Last", goOn)
			beam.Reshuffle(s, pairs.Result().Output)
			beam.Reshuffle(s, weir.Failures(pairs))
		})
		for _, op := range p.Ops {
			if stage, ok := op.Spec.(*plan.Stage); ok && !op.Resumed {
				stages = append(stages, strings.Join(slices.Sorted(slices.Values(stage.Steps)), " "))
			}
		}
		for _, n := range p.Graph {
			for _, in := range n.Inputs {
				graph = append(graph, in.Name+" to "+n.Name)
			}
		}
		return slices.Sorted(slices.Values(stages)), slices.Compact(slices.Sorted(slices.Values(graph)))
	}
	wantStages, wantGraph := describe()
	stages, graph := describe(weir.Resumable())
	if diff := cmp.Diff(wantStages, stages) + cmp.Diff(wantGraph, graph); diff != "" {
		t.Errorf("(-without +with):\n%s", diff)
	}
}
