package engine_test

import (
	"testing"

	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/internal/state"
	"github.com/weirstream/weir/internal/wire"
)

// The slot's store on another machine may have passed the command's entry while the slot ran there, and restores only what follows.
func TestASlotThatFindsADrainInItsChangelogWritesItAgain(t *testing.T) {
	var store state.Memory
	must(t, store.Write([]state.Entry{{Key: wire.DrainKey(), Value: wire.DrainValue()}}, 1))
	written := map[string]bool{}
	view, err := state.NewView(&store, 1, 1<<20, func(key string, value []byte) { written[key] = value != nil })
	must(t, err)
	cfg := newRig(t).cfg
	cfg.State = view
	slot, err := engine.Open(t.Context(), cfg)
	must(t, err)
	must(t, slot.Advance(0))
	epoch, err := slot.Cut()
	must(t, err)
	if !epoch.Report.Draining || !written[string(wire.DrainKey())] {
		t.Errorf("the first epoch has the report %+v, and has written %v", epoch.Report, written)
	}
}
