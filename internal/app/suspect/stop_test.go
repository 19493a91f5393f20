package suspect

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/weirstream/weir/internal/engine/bundle"
	"github.com/weirstream/weir/internal/wire"
)

// accusing returns a slot whose only call has killed the process while it was alone.
func accusing(t *testing.T) *slotModel {
	m, alone := newSlotModel(t, 1, "0"), false
	m.noting = func(d wire.Deaths) { alone = alone || d.Alone != nil }
	for !alone {
		if dead, err := m.start(); !dead {
			t.Fatalf("the process has survived: %v", err)
		}
	}
	m.call = func(string) { t.Error("the call was made, and its death would not count") }
	return m
}

// otherSlotAlone has a call of another slot be the only one.
func (m *slotModel) otherSlotAlone() {
	(&seat{turns: &m.copy.turns}).take(m.t.Context(), time.Hour)
}

func wantStopped(t *testing.T, err error) {
	t.Helper()
	if !errors.Is(err, ErrStopped) {
		t.Errorf("got %v, want ErrStopped", err)
	}
}

func TestASlotThatIsStoppedBeforeItsQuietTimeDoesNotMakeTheAccusedCall(t *testing.T) {
	m := accusing(t)
	w, view := m.open()
	m.otherSlotAlone() // With a free seat, chance would decide whether the stop ends the wait.
	m.must(w.Release()(t.Context()))
	wantStopped(t, m.runBundle(w, view, 1))
}

func TestASlotThatIsStoppedWhileItNotesAnAccusedCallAmongOthersDoesNotMakeIt(t *testing.T) {
	m := accusing(t)
	w, view := m.open()
	m.otherSlotAlone()
	m.copy.turns.closedUntil = time.Now() // That call hangs, and is no longer waited for.
	m.noting = func(d wire.Deaths) {
		if d.Group != nil {
			w.cancel()
		}
	}
	wantStopped(t, m.runBundle(w, view, 1))
}

func TestASlotThatIsStoppedMakesNoCallBesideOneThatIsAlone(t *testing.T) {
	for _, overlaps := range []bool{false, true} {
		t.Run(fmt.Sprint("overlaps=", overlaps), func(t *testing.T) {
			m := newSlotModel(t, 1, "0")
			m.overlaps = overlaps
			if dead, err := m.start(); !dead {
				t.Fatalf("the process has survived: %v", err)
			}
			m.call = func(string) { t.Error("the call was made, and its death would count against the other") }
			w, view := m.open()
			m.otherSlotAlone()
			m.must(w.Release()(t.Context()))
			wantStopped(t, m.runBundle(w, view, 1))
		})
	}
}

func TestASlotThatIsStoppedEndsItsBundleIfNoCallIsAlone(t *testing.T) {
	m := newSlotModel(t, 1, "0")
	if dead, err := m.start(); !dead {
		t.Fatalf("the process has survived: %v", err)
	}
	w, _ := m.open()
	m.must(w.Release()(t.Context()))
	if verdict, err := w.Enter(&bundle.Call{Step: "step", Inputs: []uint64{7}, Subject: text("1")}); verdict != bundle.Run || err != nil {
		t.Errorf("the verdict is %d: %v", verdict, err)
	}
}
