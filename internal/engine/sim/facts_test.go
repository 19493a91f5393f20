package sim_test

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	beamwindow "github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/state"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/timers"
	"github.com/google/go-cmp/cmp"

	"github.com/weirstream/weir/internal/engine/migrate"
	"github.com/weirstream/weir/internal/engine/sim"
	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/kafkaio"
)

// These tests are about what a migration must know of the stored state, and what it must leave of that.

func init() {
	for _, fn := range []any{byLongKey, sealedOf, unsealedOf, resealedOf, describeSealed, &cellsFn{}} {
		beam.RegisterDoFn(fn)
	}
}

func TestFixturesOfEveryVersionAreRescaledToTheUndisturbedResult(t *testing.T) {
	for _, f := range loadFixtures(t, "v*") {
		t.Run(filepath.Base(filepath.Dir(f.path))+"-"+filepath.Base(f.path), func(t *testing.T) {
			want := undisturbed(t, f.app.Config)
			for _, slots := range []int{1, 5} {
				c, err := sim.Resume(f.app.Config, f.Snapshot)
				must(t, err)
				_, err = c.Deploy(t.Context(), sim.Change{Plan: c.Config.Plan, Slots: slots})
				must(t, err)
				result, err := c.Run(t.Context(), 1, 0)
				must(t, err)
				want.mustBe(t, outcomeOf(c, result))
			}
		})
	}
}

func values(s beam.Scope) beam.PCollection {
	return beam.ParDo(s, valueOf, kafkaio.Read(s, nowhere, "in", kafkaio.IdleTimeout(2*time.Second), kafkaio.MaxAhead(time.Hour)))
}

// midway returns a cluster that has taken the given values, and has one more of each to come, and then the end of their window.
func midway(t *testing.T, build func(beam.Scope), slots int, texts ...string) *sim.Cluster {
	t.Helper()
	var input []sim.Arrival
	for _, at := range []int{0, 5000} {
		for _, text := range texts {
			input = append(input, arrival(at, 1, 0, text))
		}
	}
	c := sim.New(sim.Config{Plan: planned(t, build), Harness: inProcess, Slots: slots, Input: append(input, arrival(6000, 60_000, 0, "z"))})
	must(t, c.Settle(t.Context()))
	return c
}

// asFirstRelease returns a cluster with the same state, without what the first release did not store.
func asFirstRelease(t *testing.T, c *sim.Cluster) *sim.Cluster {
	t.Helper()
	snapshot := c.Snapshot()
	for _, slot := range snapshot.Slots {
		for i, e := range slot.Changelog {
			switch wire.Space(e.Key[0]) {
			case wire.SpaceManifest:
				m, err := wire.ParseManifest(e.Value[1:])
				must(t, err)
				for name, step := range m.Steps {
					step.Exact, step.Bags, m.Exact = nil, "", false
					m.Steps[name] = step
				}
				slot.Changelog[i].Value = wire.AppendChange(nil, m.Encode())
			case wire.SpaceGlobalUser:
				b, err := wire.ParseKeyedBag(e.Value[1:])
				must(t, err)
				b.Pane = 0
				slot.Changelog[i].Value = wire.AppendChange(nil, b.Append(nil))
			}
		}
	}
	resumed, err := sim.Resume(c.Config, snapshot)
	must(t, err)
	return resumed
}

func requireRefused(t *testing.T, c *sim.Cluster, to sim.Change, part string) {
	t.Helper()
	before := c.Snapshot()
	if _, err := c.Deploy(t.Context(), to); err == nil || !strings.Contains(err.Error(), "which is unchanged") || !strings.Contains(err.Error(), part) {
		t.Fatalf("got %v, want a refusal with %q", err, part)
	}
	if diff := cmp.Diff(before, c.Snapshot()); diff != "" {
		t.Fatalf("the refusal has changed the state:\n%s", diff)
	}
}

func finish(t *testing.T, c *sim.Cluster, to sim.Change, want counts) {
	t.Helper()
	_, err := c.Deploy(t.Context(), to)
	must(t, err)
	result, err := c.Run(t.Context(), 1, 0)
	must(t, err)
	got := counts{}
	for text, n := range seen(result, "out") {
		got[strings.TrimLeft(text, "-")] += n
	}
	outcome{"out": want}.mustBe(t, outcome{"out": got})
}

func byLongKey(v string) (string, string) { return strings.Repeat("-", 600) + v, v }

func TestStateUnderALongKeyIsMovedUnlessTheFirstReleaseHasStoredIt(t *testing.T) {
	c := midway(t, func(s beam.Scope) {
		see(s, "out", beam.ParDo(s, &numberingFn{Count: state.MakeValueState[int64]("count")}, beam.ParDo(s, byLongKey, values(s))))
	}, 2, "a", "b", "c", "d")
	to := sim.Change{Plan: c.Config.Plan, Slots: 5}
	requireRefused(t, asFirstRelease(t, c), to, "a key of more than 512 bytes")
	finish(t, c, to, once("a0", "b0", "c0", "d0", "a1", "b1", "c1", "d1", "z0"))
}

// A row counts its unexported fields too, and says by their places which fields are nil.
type (
	sealed struct {
		cache []int
		Text  string
	}
	unsealed struct{ Text string }
	resealed struct {
		Added *int64
		Text  string
		cache []int
	}
)

func (s sealed) String() string   { return fmt.Sprint(s.Text, len(s.cache)) }
func (s resealed) String() string { return fmt.Sprint(s.Text, len(s.cache)) }

func sealedOf(v string) (string, sealed)     { return v, sealed{Text: v} }
func unsealedOf(v string) (string, unsealed) { return v, unsealed{Text: v} }
func resealedOf(v string) (string, resealed) { return v, resealed{Text: v} }

func describeSealed(_ string, next func(*beam.T) bool) string { return fmt.Sprint(collect(next)) }

func TestAStructWithUnexportedFieldsIsConvertedOnceThisReleaseHasDescribedIt(t *testing.T) {
	grouping := func(fn any) func(beam.Scope) {
		return func(s beam.Scope) {
			pairs := beam.WindowInto(s, beamwindow.NewFixedWindows(time.Second), beam.ParDo(s, fn, values(s)))
			see(s, "out", beam.ParDo(s, describeSealed, beam.GroupByKey(s, pairs)))
		}
	}
	c := asFirstRelease(t, midway(t, grouping(sealedOf), 1, "a"))
	to := sim.Change{Plan: planned(t, grouping(resealedOf)), Slots: 1}
	requireRefused(t, c, to, onceWithThisRelease)
	must(t, c.Settle(t.Context()))
	finish(t, c, to, once("[a0 a0]"))

	// The first release describes these two alike.
	c = asFirstRelease(t, midway(t, grouping(unsealedOf), 1, "a"))
	requireRefused(t, c, sim.Change{Plan: planned(t, grouping(sealedOf)), Slots: 2}, "a struct was stored with 1 fields, and now has 2")
}

// cellsFn counts a key's elements under one name and lists them under another, and tells both at its timer.
type cellsFn struct {
	Count state.Value[int64]
	List  state.Bag[string]
	End   timers.EventTime
}

func (fn *cellsFn) ProcessElement(sp state.Provider, tp timers.Provider, _, v string, _ func(string)) error {
	count, _, err := fn.Count.Read(sp)
	if count == 0 {
		fn.End.Set(tp, time.UnixMilli(50_000), timers.WithOutputTimestamp(time.UnixMilli(10)))
	}
	return firstError(err, fn.Count.Write(sp, count+1), fn.List.Add(sp, v+strings.Repeat(" ", 70<<10)))
}

func (fn *cellsFn) OnTimer(sp state.Provider, _ timers.Provider, key string, timer timers.Context, emit func(string)) error {
	count, _, countErr := fn.Count.Read(sp)
	list, _, err := fn.List.Read(sp)
	if key != "z" {
		emit(fmt.Sprint(key, " at ", timer.Family, ": ", count, " ", len(list)))
	}
	return firstError(countErr, err)
}

func withCells(count, list, end string) func(beam.Scope) {
	return func(s beam.Scope) {
		fn := &cellsFn{state.MakeValueState[int64](count), state.MakeBagState[string](list), timers.InEventTime(end)}
		see(s, "out", beam.ParDo(s.Scope("Cells"), fn, beam.ParDo(s, byFirstLetter, values(s))))
	}
}

func TestStateCellsAndTimersAreRenamedOrDropped(t *testing.T) {
	c := midway(t, withCells("count", "list", "end"), 2, "a", "b")
	to := sim.Change{Plan: planned(t, withCells("total", "items", "last")), Slots: 3}
	requireRefused(t, c, to, `the timer "end" was removed, in "Cells": to lose its values, add --weir_drop_state Cells:end`)
	to.Orders = migrate.Orders{Drop: []string{"Cells:list"}, Rename: []string{"Cells:count=Cells:total", "Cells:end=last"}}
	finish(t, c, to, once("a at last: 2 1", "b at last: 2 1"))

	c = midway(t, withCells("count", "list", "end"), 2, "a", "b")
	to = sim.Change{Plan: planned(t, withCells("count", "list", "last")), Slots: 2, Orders: migrate.Orders{Drop: []string{"Cells:end"}}}
	finish(t, c, to, counts{})
	if spaces := storedSpaces(c); strings.ContainsAny(spaces, "TtH") {
		t.Errorf("the spaces %q are left of the timers", spaces)
	}
}

func storedSpaces(c *sim.Cluster) string {
	spaces := map[byte]bool{}
	for slot := range c.Config.Slots {
		for key := range c.State(slot) {
			spaces[key[0]] = true
		}
	}
	return string(slices.Sorted(maps.Keys(spaces)))
}

func TestNothingIsLeftOfDroppedSteps(t *testing.T) {
	empty := planned(t, func(s beam.Scope) { beam.Impulse(s.Scope("Left")) })
	for _, f := range loadFixtures(t, currentFixtures) {
		c, err := sim.Resume(f.app.Config, f.Snapshot)
		must(t, err)
		to := sim.Change{Plan: empty, Slots: c.Config.Slots}
		for _, op := range c.Config.Plan.Ops {
			to.Orders.Drop = append(to.Orders.Drop, op.Step)
		}
		_, err = c.Deploy(t.Context(), to)
		must(t, err)
		if spaces := storedSpaces(c); strings.Trim(spaces, "Nems") != "" {
			t.Errorf("%s has the spaces %q left", f.path, spaces)
		}
		_, err = c.Run(t.Context(), 1, 0)
		must(t, err)
	}
}
