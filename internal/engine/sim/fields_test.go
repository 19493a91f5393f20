package sim_test

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	beamwindow "github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/internal/engine/migrate"
	"github.com/weirstream/weir/internal/engine/sim"
	"github.com/weirstream/weir/kafkaio"
)

// samples has the value that sampleFn gives, by its type.
var samples = map[reflect.Type]any{}

type (
	sampleFn[T any]   struct{}
	showJSONFn[T any] struct{}
)

func (*sampleFn[T]) ProcessElement(v string) (string, T) {
	return v, samples[reflect.TypeFor[T]()].(T)
}

func (*showJSONFn[T]) ProcessElement(key string, next func(*T) bool, emit func(string)) {
	for _, v := range collect(next) {
		if text, _ := json.Marshal(v); key != "z" {
			emit(string(text))
		}
	}
}

func groupingOf[T any](sample T) func(beam.Scope) {
	samples[reflect.TypeFor[T]()] = sample
	if reflect.TypeFor[T]().Kind() == reflect.Struct {
		beam.RegisterType(reflect.TypeFor[T]())
	}
	beam.RegisterDoFn(&sampleFn[T]{})
	beam.RegisterDoFn(&showJSONFn[T]{})
	return func(s beam.Scope) {
		pairs := beam.WindowInto(s, beamwindow.NewFixedWindows(time.Second), beam.ParDo(s, &sampleFn[T]{}, values(s)))
		see(s, "out", beam.ParDo(s, &showJSONFn[T]{}, beam.GroupByKey(s.Scope("Group"), pairs)))
	}
}

type (
	cached struct {
		ID    string
		cache int
	}
	uncached struct{ ID string }
	cached2  struct {
		ID, Note string
		cache    int
	}
	uncached2 struct{ ID, Note string }

	withSlice struct{ Pos []int64 }
	withArray struct{ Pos [2]int64 }

	twinTags struct {
		A string `beam:"-"`
		B string `beam:"-"`
	}
	twinTags2 struct {
		A   string `beam:"-"`
		B   string `beam:"-"`
		New string
	}
	spacedTag struct {
		A string `beam:"order id"`
	}
	spacedTag2 struct {
		A   string `beam:"order id"`
		New string
	}
	twoNames struct{ First, Last string }
	oneName  struct{ Name string }

	withRaw struct {
		Doc json.RawMessage
		ID  string
	}
	withoutRaw struct{ ID, New string }

	Base  struct{ Who string }
	Base2 struct{ Why, Who string }
	Count int
	Level uint8
	Name  string
	rich  struct {
		Base
		Rec   kafkaio.Record
		Pair  weir.KV[string, Base]
		Win   weir.Windowed[string, int]
		Fail  weir.Failure
		At    time.Time
		Ats   []*time.Time
		Span  time.Duration
		Raw   json.RawMessage
		UUID  [4]byte
		N     Count
		L     []Level
		By    map[Name]*Base
		Empty struct{}
		U     uint32
		I     int8
		F     float32
	}
	rich2 struct {
		New   time.Time
		Base  Base2
		Rec   kafkaio.Record
		Pair  weir.KV[string, Base2]
		Win   weir.Windowed[string, int]
		Fail  weir.Failure
		At    *time.Time
		Ats   []*time.Time
		Span  time.Duration
		Raw   json.RawMessage
		UUID  [4]byte
		N     int64
		L     []Level
		By    map[Name]*Base2
		Empty struct{}
		U     int64
		I     int16
		F     float64
	}
)

func toUncached(v string) uncached   { return uncached{v} }
func toUncached2(v string) uncached2 { return uncached2{ID: v} }

func withBranch(build func(beam.Scope), fn any) func(beam.Scope) {
	beam.RegisterFunction(fn)
	return func(s beam.Scope) {
		build(s)
		beam.ParDo(s, fn, beam.Create(s.Scope("Other"), "x"))
	}
}

func asItIs(v string) string { return v }

var sampleTime = time.Date(2020, 1, 2, 3, 4, 5, 0, time.UTC)

type typeChange struct {
	name     string
	from, to func(beam.Scope)
	orders   migrate.Orders
	first    bool
	// want is a part of the stored value after the deploy, unless that is refused.
	want, refusal string
}

const onceWithThisRelease = "start the earlier pipeline once with this release"

var typeChanges = []typeChange{
	{name: "SameShapeInAStatelessStep", from: withBranch(groupingOf(cached{ID: "x", cache: 1}), asItIs), to: withBranch(groupingOf(cached{ID: "x"}), toUncached), want: `"ID":"x"`},
	{name: "SameShapeAndAFieldAdded", from: withBranch(groupingOf(cached{ID: "x"}), toUncached), to: withBranch(groupingOf(cached2{ID: "y", cache: 1}), toUncached2), want: `"ID":"x"`},
	{name: "SliceToArrayCanBeDropped", from: groupingOf(withSlice{[]int64{1, 2, 3}}), to: groupingOf(withArray{}), orders: migrate.Orders{Drop: []string{"withArray.Pos"}}, want: `[0,0]`},
	{name: "TwoFieldsWithOneTag", from: groupingOf(twinTags{"a", "b"}), to: groupingOf(twinTags2{}), want: `"A":"a","B":"b"`},
	{name: "TagWithASpace", from: groupingOf(spacedTag{"a"}), to: groupingOf(spacedTag2{}), want: `"A":"a"`},
	{name: "TwoFieldsRenamedToOne", from: groupingOf(twoNames{"f", "l"}), to: groupingOf(oneName{}), orders: migrate.Orders{Rename: []string{"oneName.First=Name", "oneName.Last=Name"}}, refusal: "--weir_drop_state sim_test.oneName.Last"},
	{name: "FirstReleaseRawMessageDropped", first: true, from: groupingOf(withRaw{json.RawMessage(`{"a":1}`), "x"}), to: groupingOf(withoutRaw{}), orders: migrate.Orders{Drop: []string{"withoutRaw.Doc"}}, refusal: onceWithThisRelease},
	{name: "Rich", from: groupingOf(richSample), to: groupingOf(rich2{}), want: `"U":4000000000,"I":-3,"F":1.5`},
	{name: "RichOfTheFirstRelease", first: true, from: groupingOf(richSample), to: groupingOf(rich2{}), want: `"U":4000000000,"I":-3,"F":1.5`},
	{name: "Slices", from: groupingOf([]Base{{"w"}}), to: groupingOf([]Base2{}), want: `"Who":"w"`},
	{name: "Pointers", from: groupingOf(&Base{"w"}), to: groupingOf(Base2{}), want: `"Who":"w"`},
}

var richSample = rich{
	Base: Base{"w"}, Rec: kafkaio.Record{Topic: "t", Key: []byte("k"), Timestamp: sampleTime}, Pair: weir.KV[string, Base]{Key: "k", Value: Base{"v"}},
	Fail: weir.Failure{}, At: sampleTime, Ats: []*time.Time{nil, &sampleTime}, Span: 5, Raw: json.RawMessage(`[1]`), UUID: [4]byte{1, 2, 3, 4}, N: -7,
	L: []Level{1, 2}, By: map[Name]*Base{"a": {"m"}, "b": nil}, U: 4000000000, I: -3, F: 1.5,
}

func TestEachKindOfFieldIsConvertedOrRefused(t *testing.T) {
	for _, tc := range typeChanges {
		t.Run(tc.name, func(t *testing.T) {
			c := midway(t, tc.from, 1, "a")
			if tc.first {
				c = asFirstRelease(t, c)
			}
			to := sim.Change{Plan: planned(t, tc.to), Slots: 1, Orders: tc.orders}
			if tc.refusal != "" {
				requireRefused(t, c, to, tc.refusal)
				return
			}
			_, err := c.Deploy(t.Context(), to)
			must(t, err)
			result, err := c.Run(t.Context(), 1, 0)
			must(t, err)
			if got := fmt.Sprint(seen(result, "out")); !strings.Contains(got, tc.want) {
				t.Errorf("got %s, want %s in it", got, tc.want)
			}
		})
	}
}
