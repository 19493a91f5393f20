package sim_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	beamwindow "github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/state"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/timers"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/weirstream/weir/internal/engine/inspect"
	"github.com/weirstream/weir/internal/engine/sim"
	"github.com/weirstream/weir/internal/kafka/spec"
	"github.com/weirstream/weir/kafkaio"
)

func init() {
	for _, t := range []reflect.Type{reflect.TypeFor[till](), reflect.TypeFor[receipt](), reflect.TypeFor[ledgerFn]()} {
		beam.RegisterType(t)
	}
	for _, f := range []any{byTill, byLength} {
		beam.RegisterFunction(f)
	}
}

type till struct {
	Shop   string
	Number int32
	Open   *bool
}

type receipt struct {
	At     time.Time
	hidden int
	Total  float64
	Small  float32
	Tags   map[int64][]string
	Raw    []byte
	Next   *till
	Source kafkaio.Record
}

func byTill(r kafkaio.Record) (till, receipt) {
	return till{Shop: string(r.Value), Number: -2}, receipt{
		At: time.Unix(90, 0).UTC(), hidden: 1, Total: math.Inf(1), Small: 0.1, Tags: map[int64][]string{7: {"x", "y", "z", "w"}}, Raw: []byte{0xff, 0}, Source: r,
	}
}

func byLength(v string) (int, string) { return len(v), v }

type ledgerFn struct {
	Last   state.Value[string]
	All    state.Bag[string]
	Counts state.Map[string, int]
	Seen   state.Set[string]
	Due    timers.EventTime
}

func (f *ledgerFn) ProcessElement(sp state.Provider, tp timers.Provider, _ int, v string, _ func(string)) error {
	f.Due.Set(tp, time.UnixMilli(500), timers.WithTag(v[:1]))
	return errors.Join(f.Last.Write(sp, v), f.All.Add(sp, v), f.Counts.Put(sp, v[:1], len(v)), f.Seen.Add(sp, v[:1]))
}

func (*ledgerFn) OnTimer(state.Provider, timers.Provider, int, timers.Context, func(string)) {}

func plainState(s beam.Scope) {
	records := kafkaio.Read(s, nowhere, "in", kafkaio.OutOfOrder(time.Second))
	sessions := beam.WindowInto(s, beamwindow.NewSessions(50*time.Millisecond), records)
	beam.GroupByKey(s.Scope("Tills"), beam.ParDo(s, byTill, sessions))
	pairs := beam.ParDo(s, byLength, beam.ParDo(s, valueOf, records))
	beam.ParDo(s.Scope("Ledger"), &ledgerFn{
		state.MakeValueState[string]("last"), state.MakeBagState[string]("all"), state.MakeMapState[string, int]("counts"),
		state.MakeSetState[string]("seen"), timers.InEventTime("due"),
	}, pairs)
}

// find describes a key's state as one line for each of its values and timers. Times have only their seconds.
func (w world) find(q inspect.Query) (lines []string, err error) {
	q.Limit = 3
	found, err := inspect.Find(w.Committed(), w.Config.Slots, w.Config.Plan.Manifest(w.Config.Slots), q)
	if _, jsonErr := json.Marshal(found.States); jsonErr != nil {
		w.Fatal(jsonErr)
	}
	add := func(format string, args ...any) {
		lines = append(lines, strings.ReplaceAll(strings.Join(strings.Fields(fmt.Sprintf(format, args...)), " "), "1970-01-01T00:00:", ""))
	}
	for _, s := range found.States {
		step, _, _ := strings.Cut(s.Step, "/")
		values := func(where string, list inspect.List[inspect.Item]) {
			for _, item := range list.Items {
				add("%s %s of %d: %s %s %s %s %s", step, where, list.Count, item.Key, item.Time, item.Value, item.Note, item.Expires)
			}
		}
		for _, c := range s.Cells.Items {
			values(c.Name, c.Values)
		}
		for _, group := range s.Windows.Items {
			values(group.Window.Start+" to "+group.Window.End, group.Values)
		}
		for _, timer := range s.Timers.Items {
			add("%s timer %s %s: %s in %s", step, timer.Name, timer.Tag, timer.Due, timer.Clock)
		}
	}
	return lines, err
}

func (w world) wantFound(q inspect.Query, want ...string) {
	w.Helper()
	got, err := w.find(q)
	must(w, err)
	if diff := cmp.Diff(want, got); diff != "" {
		w.Errorf("the state of %.40q (-want +got):\n%s", q.Key, diff)
	}
}

func TestAKeysPlainStateIsShownByTheManifestAlone(t *testing.T) {
	scenario(t, func(t *testing.T, slots int) {
		w := world{t, sim.New(sim.Config{Harness: inProcess, Slots: slots, Plan: planned(t, plainState)})}
		w.produce("in", 0, 10, "ab")
		w.produce("in", 0, 20, "cd")
		w.produce("in", 0, 30, "other")
		w.ticks(1)

		w.wantFound(inspect.Query{Key: "2"},
			`Ledger all of 2: "ab"`, `Ledger all of 2: "cd"`, `Ledger last of 1: "cd"`,
			`Ledger seen of 2: "a"`, `Ledger seen of 2: "c"`, `Ledger counts of 2: "a" 2`, `Ledger counts of 2: "c" 2`,
			"Ledger timer due a: 00.500Z in event time", "Ledger timer due c: 00.500Z in event time")
		w.wantFound(inspect.Query{Key: `{"Number": -2, "Shop": "cd"}`},
			`Tills 00.020Z to 00.070Z of 1: {"At": "1970-01-01T00:01:30Z", "Total": "+Inf", "Small": 0.1, "Tags": {"7": ["x", "y", "z", "… 1 more"]}, "Raw": {"hex": "ff00"}, `+
				`"Next": null, "Source": {"Topic": "in", "Partition": 0, "Offset": 1, "Timestamp": "00.020Z", "Key": null, "Value": "cd"}}`)
		w.wantFound(inspect.Query{Key: `{"Number": -2, "Shop": "cd", "Open": false}`})
		w.wantFound(inspect.Query{Key: "3"})

		for want, q := range map[string]inspect.Query{
			`two is not an integer of 64 bits`:                {Key: "two", Step: "Ledger"},
			`it has no field "Store", but Shop, Number, Open`: {Key: `{"Store": 1}`, Step: "Tills"},
			"field Number: 3000000000 is not an integer":      {Key: `{"Number": 3000000000}`, Step: "Tills"},
			`no step "Till" that keeps state by key; those`:   {Key: "2", Step: "Till"},
		} {
			_, err := w.find(q)
			wantError(t, err, want)
		}
	})
}

func TestLargeStateIsCountedWholeAndShownInPart(t *testing.T) {
	w := world{t, sim.New(sim.Config{Harness: inProcess, Slots: 3, Plan: planned(t, plainState)})}
	const size, count = 600 << 10, 4
	value := strings.Repeat("v", size)
	for at := range int64(count) {
		w.produce("in", 0, at, value)
	}
	w.produce("in", 0, 900, "small")
	w.ticks(1)

	cut := fmt.Sprintf(`"%s… %d more bytes"`, value[:300], size-300)
	all := "Ledger all of 4: " + cut
	w.wantFound(inspect.Query{Key: fmt.Sprint(size)}, all, all, all, "Ledger last of 1: "+cut,
		`Ledger seen of 1: "v"`, fmt.Sprintf(`Ledger counts of 1: "v" %d`, size), "Ledger timer due v: 00.500Z in event time")
	if lines, err := w.find(inspect.Query{Key: `{"Number": -2, "Shop": "` + value + `"}`}); err != nil || len(lines) != 3 || !strings.HasPrefix(lines[0], "Tills 00.000Z to 00.053Z of 4: ") {
		t.Errorf("the long key has %.200q (%v)", lines, err)
	}

	sizes, err := inspect.Measure(w.Committed(), 3)
	must(t, err)
	var stored, ofSteps int64
	for slot := range 3 {
		for key, value := range w.State(slot) {
			stored += int64(len(key) + len(value))
		}
	}
	var got []string
	for _, s := range sizes.Steps {
		ofSteps += s.Bytes
		got = append(got, fmt.Sprintf("%.5s, %s: %d keys, %d groups, %d timers, %d large values", s.Step, s.Kind, s.Keys, s.Groups, s.Timers, s.Bytes/size))
	}
	want := []string{
		"Ledge, stateful DoFn: 2 keys, 0 groups, 2 timers, 5 large values", "Tills, grouping: 2 keys, 2 groups, 0 timers, 5 large values",
		"kafka, Kafka read: 0 keys, 0 groups, 0 timers, 0 large values",
	}
	if diff := cmp.Diff(want, got, cmpopts.SortSlices(strings.Compare)); diff != "" {
		t.Errorf("the sizes (-want +got):\n%s", diff)
	}
	// The keys of a large value's pieces are not counted, and manifests are no step's.
	if total := sizes.Total.Bytes; total > stored || total < stored-2000 || ofSteps > total || ofSteps < total-10_000 {
		t.Errorf("the slots have %d bytes, the total is %d, and the steps have %d", stored, total, ofSteps)
	}
}

func TestAKeysStateInTheComposersStepsIsShown(t *testing.T) {
	scenario(t, func(t *testing.T, slots int) {
		w := world{t, sim.New(sim.Config{Harness: inProcess, Slots: slots, Plan: planned(t, shop())})}
		long := strings.Repeat("k", 300)
		for _, r := range []spec.Record{
			{Topic: "rows", Key: []byte("k"), Value: []byte("40"), Timestamp: 50}, {Topic: "left", Key: []byte("k"), Value: []byte("1"), Timestamp: 100},
			{Topic: "right", Key: []byte("k"), Value: []byte("2"), Timestamp: 150}, {Topic: "left", Key: []byte(long), Value: []byte("3"), Timestamp: 110},
		} {
			w.Topic(r.Topic, 1).Append(0, r)
		}
		w.ticks(1)
		origin := func(topic string, at, value int) string {
			return fmt.Sprintf(`"origin": {"Topic": %q, "Partition": 0, "Offset": 0, "Timestamp": "00.%dZ", "Key": "k", "Value": "%d"}`, topic, at, value)
		}
		w.wantFound(inspect.Query{Key: "k"},
			"AsOf row of 1: 00.050Z 40", "Broadcast row of 1: 40",
			`Dedupe seen of 1: {"first": "00.100Z", "last": "00.100Z"}`, "Dedupe timer event time : 00.600Z in event time",
			`Join left of 1: 00.100Z {"element": {"Key": "k", "ID": 1}, `+origin("left", 100, 1)+"} paired",
			`Join right of 1: 00.150Z {"element": {"Key": "k", "ID": 2}} paired`, "Join timer event time : 00.600Z in event time",
			"Sharded row of 1: 40",
			`Sum 00.000Z to 01.000Z of 1: {"elements": 1, "accumulator": 1, `+origin("left", 100, 1)+"}",
			"Visits Last of 1: 1 00.500Z", "Visits Seen of 1: 1 00.500Z", "Visits Counts of 1: 1000 1", "Visits timer 1000 : 01.000Z in event time")
		w.wantFound(inspect.Query{Key: long, Step: "Visits"},
			"Visits Last of 1: 3 00.510Z", "Visits Seen of 1: 3 00.510Z", "Visits Counts of 1: 1000 1", "Visits timer 1000 : 01.000Z in event time")
		if lines, err := w.find(inspect.Query{Key: long, Step: "Sum"}); err != nil || len(lines) != 1 {
			t.Errorf("the long key's sum is %q (%v)", lines, err)
		}

		sizes, err := inspect.Measure(w.Committed(), slots)
		must(t, err)
		keys := map[string]int64{}
		for _, s := range sizes.Steps {
			if step, _, _ := strings.Cut(s.Step, "/"); s.Keyed {
				keys[step+" "+s.Kind] = s.Keys
			}
			if (s.Kind == "dedupe" || s.Kind == "join") && s.Timers != 2 {
				t.Errorf("the %s has %d timers, want one for each key", s.Kind, s.Timers)
			}
		}
		want := map[string]int64{
			"AsOf lookup as of event time": 1, "Broadcast lookup": 1, "Sharded lookup": 1, "Dedupe dedupe": 2, "Join join": 2, "Sum aggregate": 2, "Visits keyed step": 2,
		}
		if diff := cmp.Diff(want, keys); diff != "" {
			t.Errorf("the keys (-want +got):\n%s", diff)
		}
	})
}
