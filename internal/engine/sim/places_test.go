package sim_test

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	beamwindow "github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/state"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/internal/engine/migrate"
	"github.com/weirstream/weir/internal/engine/sim"
)

// These tests change types in the places where their bytes matter most: keys, side inputs and lists.

type (
	memoKey struct {
		ID   string
		memo int
	}
	byMemoKeyFn[T any]      struct{}
	countByMemoKeyFn[T any] struct{}
)

func (*byMemoKeyFn[T]) ProcessElement(v string) (memoKey, T) { return memoKey{ID: v, memo: 1}, *new(T) }
func (*countByMemoKeyFn[T]) ProcessElement(k memoKey, next func(*T) bool, emit func(string)) {
	if k.ID != "z" {
		emit(fmt.Sprint(k.ID, len(collect(next))))
	}
}

func byStruct[T any]() func(beam.Scope) {
	beam.RegisterDoFn(&byMemoKeyFn[T]{})
	beam.RegisterDoFn(&countByMemoKeyFn[T]{})
	return func(s beam.Scope) {
		pairs := beam.WindowInto(s, beamwindow.NewFixedWindows(time.Second), beam.ParDo(s, &byMemoKeyFn[T]{}, values(s)))
		see(s, "out", beam.ParDo(s, &countByMemoKeyFn[T]{}, beam.GroupByKey(s.Scope("Group"), pairs)))
	}
}

var byStruct1, byStruct2 = byStruct[Base](), byStruct[Base2]()

// withUnreadInbox returns a cluster of two slots, of which one has not read its inbox.
func withUnreadInbox(t *testing.T, build func(beam.Scope), stalled int, texts ...string) *sim.Cluster {
	var input []sim.Arrival
	for _, at := range []int{0, 1000} {
		for _, text := range texts {
			input = append(input, arrival(at, 1, 0, text))
		}
	}
	c := sim.New(sim.Config{Plan: planned(t, build), Harness: inProcess, Slots: 2, Input: append(input, arrival(1500, 60_000, 0, "z"))})
	must(t, c.Settle(t.Context(), stalled))
	return c
}

func TestAKeyInAnUnreadRecordOfTheFirstReleaseKeepsItsBytes(t *testing.T) {
	for stalled := range 2 {
		c := asFirstRelease(t, withUnreadInbox(t, byStruct1, stalled, "a", "b", "c", "d"))
		finish(t, c, sim.Change{Plan: planned(t, byStruct2), Slots: 2}, once("a2", "b2", "c2", "d2"))
	}
}

func init() {
	beam.RegisterDoFn(&sideFn[int64]{})
	beam.RegisterDoFn(&sideFn[string]{})
	beam.RegisterDoFn(&listsFn[Base]{})
	beam.RegisterDoFn(&listsFn[Base2]{})
}

type sideFn[T any] struct{}

func (*sideFn[T]) ProcessElement(v string, side func(*T) bool) string {
	return fmt.Sprint(v, len(collect(side)))
}

// followAdvice adds the drops that refusals print, until the deploy is taken.
func followAdvice(t *testing.T, c *sim.Cluster, to sim.Change) {
	t.Helper()
	for range 5 {
		report, err := c.Deploy(t.Context(), to)
		if err == nil {
			return
		}
		for _, text := range report.Refusals {
			_, name, _ := strings.Cut(text, "--weir_drop_state ")
			name, _, _ = strings.Cut(name, ", or if")
			to.Orders.Drop = append(to.Orders.Drop, strings.Trim(name, "'"))
		}
	}
	t.Fatal("the advice does not work")
}

func TestADroppedSideInputOfConstantsIsFilledAgain(t *testing.T) {
	c := midway(t, func(s beam.Scope) {
		see(s, "out", beam.ParDo(s.Scope("Use"), &sideFn[int64]{}, values(s), beam.SideInput{Input: beam.Create(s.Scope("List"), int64(1), int64(2))}))
	}, 2, "a")
	followAdvice(t, c, sim.Change{Slots: 2, Plan: planned(t, func(s beam.Scope) {
		see(s, "out", beam.ParDo(s.Scope("Use"), &sideFn[string]{}, values(s), beam.SideInput{Input: beam.Create(s.Scope("List"), "1", "2")}))
	})})
	result, err := c.Run(t.Context(), 1, 0)
	must(t, err)
	outcome{"out": counts{"a2": 2, "z2": 1}}.mustBe(t, outcome{"out": seen(result, "out")})
}

type listsFn[T any] struct {
	List state.OrderedList[T]
	Bag  state.Bag[weir.KV[string, T]]
	Many state.Value[[]T]
}

func (fn *listsFn[T]) ProcessElement(sp state.Provider, key, v string, emit func(string)) error {
	var value T
	reflect.ValueOf(&value).Elem().FieldByName("Who").SetString(v)
	list, _, err := fn.List.Read(sp)
	bag, _, bagErr := fn.Bag.Read(sp)
	many, _, manyErr := fn.Many.Read(sp)
	if key != "z" {
		emit(fmt.Sprint(list, bag, many))
	}
	return firstError(err, bagErr, manyErr, fn.List.Add(sp, -300, value), fn.Bag.Add(sp, weir.KV[string, T]{Key: v, Value: value}), fn.Many.Write(sp, append(many, value)))
}

func withLists[T any](s beam.Scope) {
	fn := &listsFn[T]{state.MakeOrderedListState[T]("list"), state.MakeBagState[weir.KV[string, T]]("bag"), state.MakeValueState[[]T]("many")}
	see(s, "out", beam.ParDo(s.Scope("Cells"), fn, beam.ParDo(s, byFirstLetter, values(s))))
}

func TestOrderedListsAndStateOfPairsAndSlicesAreConverted(t *testing.T) {
	c := midway(t, withLists[Base], 2, "a")
	to := sim.Change{Plan: planned(t, withLists[Base2]), Slots: 3}
	for old := range c.Config.Plan.Manifest(2).Steps {
		if strings.HasPrefix(old, "Cells") {
			to.Orders.Rename = append(to.Orders.Rename, old+"="+strings.Replace(old, "Base", "Base2", 1))
		}
	}
	finish(t, c, to, once("[] [] []", "[{-300 { a}}] [{a { a}}] [{ a}]"))
}

func sidePairs(v string, side func(*string, *string) bool) string {
	n := 0
	for k, x := "", ""; side(&k, &x); {
		n++
	}
	return fmt.Sprint(v, n)
}

func sideByKey(v string, side func(string) func(*string) bool) string {
	return fmt.Sprint(v, len(collect(side("a"))))
}

func init() {
	beam.RegisterFunction(sidePairs)
	beam.RegisterFunction(sideByKey)
}

func readingPairsWith(fn any) func(beam.Scope) {
	return func(s beam.Scope) {
		side := beam.ParDo(s, byFirstLetter, beam.Create(s.Scope("List"), "a1", "a2"))
		see(s, "out", beam.ParDo(s.Scope("Use"), fn, values(s), beam.SideInput{Input: side}))
	}
}

var toReadByKey = migrate.Orders{Rename: []string{"Use/sim_test.sidePairs=Use/sim_test.sideByKey"}}

func TestASideInputThatIsNowReadByKeyMustBeFilledAgain(t *testing.T) {
	for _, portable := range []bool{false, true} {
		c, byKey := midway(t, readingPairsWith(sidePairs), 2, "a"), planned(t, readingPairsWith(sideByKey))
		if portable {
			byKey.TypeNames = nil
		}
		followAdvice(t, c, sim.Change{Plan: byKey, Slots: 2, Orders: toReadByKey})
		result, err := c.Run(t.Context(), 1, 0)
		must(t, err)
		outcome{"out": counts{"a2": 2, "z2": 1}}.mustBe(t, outcome{"out": seen(result, "out")})
	}
}

func TestASideInputOfTheFirstReleaseIsRefusedIfItIsNowReadByKey(t *testing.T) {
	c := asFirstRelease(t, midway(t, readingPairsWith(sidePairs), 2, "a"))
	requireRefused(t, c, sim.Change{Plan: planned(t, readingPairsWith(sideByKey)), Slots: 2, Orders: toReadByKey}, "was read by key or is now")
	finish(t, c, sim.Change{Plan: c.Config.Plan, Slots: 3}, counts{"a2": 2, "z2": 1})
}

func TestABacklogOnItsWayToARefilledSideInputIsNotAddedToIt(t *testing.T) {
	build := func(scope string) func(beam.Scope) {
		return behindAReshuffle(func(s beam.Scope, letters beam.PCollection) {
			side := beam.ParDo(s.Scope("Slow"), same, letters)
			see(s, "out", beam.ParDo(s.Scope(scope), &sideFn[string]{}, beam.Create(s.Scope(scope+"Main"), "all "), beam.SideInput{Input: side}))
		})
	}
	c, err := sim.Resume(sim.Config{Plan: planned(t, build("Old")), Harness: inProcess}, withBacklog(t, build("Old"), "Slow"))
	must(t, err)
	followAdvice(t, c, sim.Change{Plan: planned(t, build("New")), Slots: 1})
	result, err := c.Run(t.Context(), 1, 0)
	must(t, err)
	outcome{"out": once("all 16")}.mustBe(t, outcome{"out": seen(result, "out")})
}

func TestTheAdvisedRenameWorksForADoFnInAScope(t *testing.T) {
	c := midway(t, withLists[Base], 2, "a")
	to := sim.Change{Plan: planned(t, withLists[Base2]), Slots: 2}
	_, err := c.Deploy(t.Context(), to)
	_, advised, _ := strings.Cut(fmt.Sprint(err), "--weir_rename_state ")
	to.Orders.Rename = []string{strings.Trim(advised, "'")}
	finish(t, c, to, once("[] [] []", "[{-300 { a}}] [{a { a}}] [{ a}]"))
}

func TestUnreadRecordsSurviveRescalesInARow(t *testing.T) {
	for stalled := range 2 {
		c := withUnreadInbox(t, byStruct1, stalled, "a", "b", "c", "d")
		for _, slots := range []int{5, 1, 3} {
			_, err := c.Deploy(t.Context(), sim.Change{Plan: c.Config.Plan, Slots: slots})
			must(t, err)
		}
		finish(t, c, sim.Change{Plan: planned(t, byStruct2), Slots: 2}, once("a2", "b2", "c2", "d2"))
	}
}

func greater(a, b string) string { return max(a, b) }

func init() { beam.RegisterFunction(greater) }

func TestASideInputThatNoLongerComesInPanesIsNotKeptUnseen(t *testing.T) {
	build := func(combined bool) func(beam.Scope) {
		return func(s beam.Scope) {
			in := beam.WindowInto(s, beamwindow.NewFixedWindows(time.Second), values(s), beam.AllowedLateness(time.Hour))
			side := beam.ParDo(s, byFirstLetter, in)
			if combined {
				side = beam.CombinePerKey(s.Scope("Most"), greater, side)
			}
			see(s, "out", beam.ParDo(s.Scope("Use"), sidePairs, in, beam.SideInput{Input: side}))
		}
	}
	to := sim.Change{Plan: planned(t, build(false)), Slots: 2, Orders: migrate.Orders{Drop: []string{"Most"}}}
	requireRefused(t, midway(t, build(true), 2, "a"), to, "is now stored in another way")
}
