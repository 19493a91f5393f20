package gosdk_test

import (
	"slices"
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/state"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/timers"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/internal/engine/bundle"
	"github.com/weirstream/weir/internal/gosdk"
)

// digestWatcher keeps the digest of each call's input.
type digestWatcher struct{ digests []uint64 }

func (w *digestWatcher) Enter(c *bundle.Call) (bundle.Verdict, error) {
	w.digests = append(w.digests, c.Inputs[c.Index])
	return bundle.Run, nil
}

func (*digestWatcher) Excuse(bundle.Whole) (func() error, error) { return nil, nil }

func (*digestWatcher) Leave(*bundle.Call) error { return nil }
func (*digestWatcher) Linger(<-chan struct{})   {}
func (*digestWatcher) Awaits(uint64) bool       { return false }

func TestTwoFiringsForOneKeyAreTwoCalls(t *testing.T) {
	p := openDoFn(t, pairs, &alarms{state.MakeValueState[int64]("unused"), timers.InEventTime("alarm")})
	var watcher digestWatcher
	for _, millis := range []int64{5, 6, 5} {
		b := bundleOf(at(0, text("k"), number(millis)))
		b.Cells = newCells()
		_, result := process(t, p, b)
		process(t, p, &bundle.Bundle{Timers: result.Timers, Cells: b.Cells, Watcher: &watcher})
	}
	if d := watcher.digests; len(d) != 3 || d[0] == d[1] || d[0] != d[2] {
		t.Errorf("the firings at 5, 6 and 5 have the digests %v", d)
	}
}

var (
	masked   = weir.OriginFn(func(string) string { return "****" })
	lengthOf = weir.MapFn(func(card string) (int64, error) { return int64(len(card)), nil })
	doubled  = weir.MapFn(func(n int64) (int64, error) { return 2 * n, nil })
)

func cards([]byte, func(string)) {}

func init() { declare(cards, valueOfPair) }

func valueOfPair(_ string, n int64) int64 { return n }

func TestAnElementIsNamedByItsKeyButNeverByItsOrigin(t *testing.T) {
	planned := planOf(t, func(s beam.Scope) {
		lengths := weir.Apply(weir.Of[string](s, input(s, cards)).WithOrigin(masked), "Length", lengthOf)
		output(s, weir.Apply(lengths.Reshuffle("Before a step"), "Step", doubled).Result().Output)
		output(s, beam.ParDo(s.Scope("Plain"), double, lengths.Reshuffle("At the end").Result().Output))
		output(s, beam.ParDo(s.Scope("Keyed"), valueOfPair, input(s, pairs)))
	})
	var names []string
	for _, scope := range []string{"Step", "Plain", "Keyed"} {
		names = append(names, gosdk.InProcess{}.Name(stageUnder(t, planned, scope), at(0, text("4111"), number(4))))
	}
	if want := []string{"", "", `an element of the key "4111"`}; !slices.Equal(names, want) {
		t.Errorf("got %q, want %q", names, want)
	}
}
