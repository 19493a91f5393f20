package gosdk_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	beamwindow "github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/state"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/timers"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"

	"github.com/weirstream/weir/internal/engine/bundle"
	"github.com/weirstream/weir/internal/model/element"
)

func init() {
	declare(&valueSum{}, &combiningSum{}, &bagSum{}, &mapSum{}, &alarms{})
	register.Function2x1(add) // The SDK's combining state cannot call a function by reflection.
}

// cells keeps user state in memory. It has no ranges.
type cells struct {
	bundle.Cells
	// entries has each cell's bytes by their entry, which is empty for a value or a bag.
	entries map[string]map[string][]byte
	called  map[string]bool
	err     error
}

func newCells() *cells {
	return &cells{entries: map[string]map[string][]byte{}, called: map[string]bool{}}
}

func (c *cells) of(method string, cell bundle.Cell) map[string][]byte {
	c.called[method] = true
	name := fmt.Sprintf("%s %x %x", cell.ID, cell.Key, cell.Window)
	if c.entries[name] == nil {
		c.entries[name] = map[string][]byte{}
	}
	return c.entries[name]
}

func (c *cells) Read(cell bundle.Cell) (bundle.Pages, error) {
	return pagesOf(c.of("Read", cell)[string(cell.Entry)]), c.err
}

func (c *cells) Append(cell bundle.Cell, data []byte) error {
	entries := c.of("Append", cell)
	entries[string(cell.Entry)] = slices.Concat(entries[string(cell.Entry)], data)
	return c.err
}

func (c *cells) Clear(cell bundle.Cell) error {
	delete(c.of("Clear", cell), string(cell.Entry))
	return c.err
}

func (c *cells) Value(cell bundle.Cell) ([]byte, error) { return c.of("Value", cell)[""], c.err }

func (c *cells) SetValue(cell bundle.Cell, value []byte) error {
	c.of("SetValue", cell)[""] = slices.Clone(value)
	return c.err
}

func (c *cells) Entries(cell bundle.Cell) (bundle.Pages, error) {
	var names [][]byte
	for _, name := range slices.Sorted(maps.Keys(c.of("Entries", cell))) {
		names = append(names, []byte(name))
	}
	return pagesOf(names...), c.err
}

func add(a, b int64) int64 { return a + b }

// Each of the next DoFns emits its key's sum so far, and keeps it in another kind of state.

// valueSum starts again after a zero.
type valueSum struct{ Sum state.Value[int64] }

func newValueSum() *valueSum { return &valueSum{state.MakeValueState[int64]("sum")} }

func (f *valueSum) ProcessElement(p state.Provider, _ string, n int64) (int64, error) {
	sum, _, err := f.Sum.Read(p)
	if n == 0 {
		return sum, errors.Join(err, f.Sum.Clear(p))
	}
	return sum + n, errors.Join(err, f.Sum.Write(p, sum+n))
}

type combiningSum struct {
	Sum state.Combining[int64, int64, int64]
}

func newCombiningSum() *combiningSum {
	return &combiningSum{state.MakeCombiningState[int64, int64, int64]("sum", add)}
}

func (f *combiningSum) ProcessElement(p state.Provider, _ string, n int64) (int64, error) {
	if err := f.Sum.Add(p, n); err != nil {
		return 0, err
	}
	sum, _, err := f.Sum.Read(p)
	return sum, err
}

type bagSum struct{ Seen state.Bag[int64] }

func newBagSum() *bagSum { return &bagSum{state.MakeBagState[int64]("seen")} }

func (f *bagSum) ProcessElement(p state.Provider, _ string, n int64) (int64, error) {
	seen, _, err := f.Seen.Read(p)
	sum := n
	for _, earlier := range seen {
		sum += earlier
	}
	return sum, errors.Join(err, f.Seen.Add(p, n))
}

// mapSum needs numbers that differ.
type mapSum struct{ Seen state.Map[int64, bool] }

func (f *mapSum) ProcessElement(p state.Provider, _ string, n int64) (int64, error) {
	seen, _, err := f.Seen.Keys(p)
	sum := n
	for _, earlier := range seen {
		sum += earlier
	}
	return sum, errors.Join(err, f.Seen.Put(p, n, true))
}

func TestStateBelongsToAKeyAndAWindowAndOutlivesTheProcessor(t *testing.T) {
	for kind, fn := range map[string]any{
		"value": newValueSum(), "combining": newCombiningSum(), "bag": newBagSum(), "map": &mapSum{state.MakeMapState[int64, bool]("seen")},
	} {
		t.Run(kind, func(t *testing.T) {
			stored := newCells()
			run := func(elements ...[]byte) [][]byte {
				b := bundleOf(elements...)
				b.Cells = stored
				out, _ := process(t, openSteps(t, pairs, func(s beam.Scope, in beam.PCollection) beam.PCollection {
					return beam.ParDo(s, fn, beam.WindowInto(s, beamwindow.NewFixedWindows(time.Second), in))
				}), b)
				return out
			}
			a, b := text("a"), text("b")
			wantElements(t,
				run(within(0, a, number(1)), within(0, b, number(2)), within(1000, a, number(4)), within(0, a, number(8))),
				within(0, number(1)), within(0, number(2)), within(1000, number(4)), within(0, number(9)))
			wantElements(t, run(within(1000, a, number(16)), within(0, a, number(32))), within(1000, number(20)), within(0, number(41)))
		})
	}
}

func TestAClearedValueIsAbsent(t *testing.T) {
	a := text("a")
	b := bundleOf(at(0, a, number(5)), at(0, a, number(0)), at(0, a, number(1)))
	b.Cells = newCells()
	out, _ := process(t, openDoFn(t, pairs, newValueSum()), b)
	wantElements(t, out, at(0, number(5)), at(0, number(5)), at(0, number(1)))
}

// alarms sets a timer for the millisecond in each value, and emits the key when it fires.
type alarms struct {
	Unused state.Value[int64] // The SDK allows no timers without state.
	Alarm  timers.EventTime
}

func (f *alarms) ProcessElement(_ state.Provider, p timers.Provider, _ string, millis int64, _ func(string)) {
	f.Alarm.Set(p, time.UnixMilli(millis))
}

func (*alarms) OnTimer(_ context.Context, _ state.Provider, _ timers.Provider, key string, _ timers.Context, emit func(string)) {
	emit(key)
}

func TestTimersComeOutInOrderWithTheirLastChangeAndFireInALaterBundle(t *testing.T) {
	p := openDoFn(t, pairs, &alarms{state.MakeValueState[int64]("unused"), timers.InEventTime("alarm")})
	b := bundleOf(at(0, text("c"), number(30)), at(0, text("a"), number(99)), at(0, text("b"), number(20)), at(0, text("a"), number(10)))
	b.Cells = newCells()
	_, result := process(t, p, b)
	var got []string
	for _, timer := range result.Timers {
		parsed, err := element.GlobalWindows.ParseTimer(&element.Coder{Shape: element.Prefixed}, timer.Data)
		must(t, err)
		got = append(got, fmt.Sprintf("%s %s %d", timer.Family, parsed.Key[1:], int64(parsed.Fire)))
	}
	if want := []string{"alarm a 10", "alarm b 20", "alarm c 30"}; !slices.Equal(got, want) {
		t.Fatalf("got the timers %q, want %q", got, want)
	}
	out, _ := process(t, p, &bundle.Bundle{Timers: result.Timers[1:], Cells: b.Cells})
	wantElements(t, out, at(20, text("b")), at(30, text("c")))
}
