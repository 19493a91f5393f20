package suspect

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/weirstream/weir/internal/state"
	"github.com/weirstream/weir/internal/wire"
)

// Slot is what a Watch needs of its slot.
type Slot struct {
	Number int
	State  *state.View
	Send   Send
	// Last is the call in which the slot's last owner in this state directory ended, or nil.
	Last *LastCall
}

// LastCall is what a wire.Trail says.
type LastCall struct {
	// Owner is the ID of the Copy that made the call.
	Owner, Step string
	// Name is empty if the element has none, and Start is the first bytes of the stage's input.
	Name  string
	Start []byte
}

// Watch is one owner's care for a slot, and the bundle.Watcher of its stages. Only Release may be called from another goroutine.
type Watch struct {
	copy   *Copy
	slot   Slot
	record record
	seat   seat
	// ctx ends when the slot is asked to stop, or is cut off.
	ctx    context.Context
	cancel context.CancelFunc

	// deaths is the record's count, and careful is set if that or an accused call gives a reason to watch.
	deaths  int
	careful bool
	since   time.Time
	notes   int
	// neededAlone is how often a call must have been the only one at a death.
	neededAlone int

	suspects suspects
	// remadeBy counts down the inputs of a stage that get fine notes, because a group of it may never come again.
	remadeBy map[string]int
	// hung has the calls that have neither returned nor killed the process soon after their time limit.
	hung map[callPlace]bool
	// hintMet is set once the input of Slot.Last has come again.
	hintMet  bool
	verdicts wire.Verdicts
	// heldUntil is when the last conviction may be committed in any case.
	heldUntil time.Time

	// open has the calls in progress, outermost first.
	open  []*openCall
	at    position
	noted noted
	// alone is the call that the note names, if it names one.
	alone *openCall
	beats sync.WaitGroup
	// overlapping is set while a bundle runs whose calls are not watched.
	overlapping bool
}

// Open reads what the slot's last owner left, holds its death against that if it has died, and says that the slot has a new one.
func (c *Copy) Open(ctx context.Context, slot Slot) (*Watch, error) {
	w := &Watch{copy: c, slot: slot, seat: seat{turns: &c.turns}, since: time.Now(), remadeBy: map[string]int{}, hung: map[callPlace]bool{}}
	deaths, deathsErr := wire.ParseDeathEntry[wire.Deaths](slot.State.Peek([]byte(wire.DeathsKey)))
	stored, storedErr := wire.ParseDeathEntry[wire.Suspects](slot.State.Peek([]byte(wire.SuspectsKey)))
	verdicts, verdictsErr := wire.ParseDeathEntry[wire.Verdicts](slot.State.Peek([]byte(wire.VerdictsKey)))
	if err := errors.Join(deathsErr, storedErr, verdictsErr); err != nil {
		c.log.Warn("counting a slot's deaths anew", "slot", slot.Number, "cause", err)
		deaths, stored = wire.Deaths{}, wire.Suspects{}
	}

	if slot.Last != nil && slot.Last.Owner != deaths.Owner {
		w.slot.Last = nil // The slot has been elsewhere since.
	}
	var changed []state.Entry
	if deaths.Owner == "" || deaths.Owner == c.id {
		w.slot.Last = nil
	} else if group := w.bury(&deaths); group != nil {
		stored.Groups = withGroup(stored.Groups, *group)
		changed = append(changed, state.Entry{Key: []byte(wire.SuspectsKey), Value: wire.EncodeDeathEntry(stored)})
	}
	deaths.Release()
	deaths.Owner = c.id
	deaths.Accused = slices.DeleteFunc(deaths.Accused, func(a wire.Accused) bool { return slices.Contains(verdicts.Skipped, a.ID) })
	if c.deaths > 0 {
		w.deaths, w.suspects = deaths.Count, newSuspects(stored.Groups)
	}
	w.neededAlone = min(leastAlone+alonePerStray*deaths.Strays, mostAlone)
	w.careful = deaths.Count > 0 || len(deaths.Accused) > 0 || deaths.StuckParts > 0 || len(verdicts.InARow) > 0
	w.verdicts, w.record = verdicts, record{send: slot.Send, deaths: deaths, unseen: map[string][]byte{}}
	c.setInARow(slot.Number, verdicts.InARow)

	w.ctx, w.cancel = context.WithCancel(ctx)
	return w, w.record.update(func(*wire.Deaths) {}, changed...)(ctx)
}

// bury returns the group of calls that the last owner died in, if it did.
func (w *Watch) bury(deaths *wire.Deaths) *wire.CallGroup {
	group, alone := deaths.Bury()
	const message = "a slot's last owner has died, or was cut off from Kafka"
	log := w.copy.log.With("slot", w.slot.Number, "deaths", deaths.Count)
	switch last := w.slot.Last; {
	case alone != nil:
		log.Warn(message+"; it was in one call, and no other ran", "step", alone.Step, "element", alone.Name)
	case last != nil && last.Name != "":
		log.Warn(message+"; it was in a call, as other slots may have been", "step", last.Step, "element", last.Name)
	case last != nil:
		log.Warn(message+"; it was in a call, as other slots may have been", "step", last.Step)
	default:
		log.Warn(message)
	}
	if group != nil {
		w.remadeBy[group.Stage] = 4 * coarseInputs
	}
	return group
}

// Careful reports whether the slot's calls must be watched.
func (w *Watch) Careful() bool { return w.careful }

// Noting reports whether they are written to Kafka ahead.
func (w *Watch) Noting() bool { return w.careful && w.deaths > 0 }

// Strict reports whether each call must come again just so after a restart.
func (w *Watch) Strict() bool {
	skips := false
	if w.careful {
		w.record.edit(func(d *wire.Deaths) {
			skips = slices.ContainsFunc(d.Accused, func(a wire.Accused) bool { return a.Skip })
		})
	}
	return w.careful && w.deaths > 1 || skips
}

// Review ends the slot's care once it has run well for long enough. No call may be in progress.
func (w *Watch) Review(now time.Time) {
	ran, t := now.Sub(w.since), w.copy.timing
	if !w.careful || ran < t.leastCareful || ran < t.mostCareful && w.notes < busyNotes {
		return
	}
	w.careful, w.deaths, w.suspects, w.noted, w.at = false, 0, nil, noted{}, position{}
	w.copy.setInARow(w.slot.Number, nil)
	entries, _ := w.record.storeElement(nil)
	// If this is lost, the next owner is only more careful than it need be.
	w.record.update(func(d *wire.Deaths) { *d = wire.Deaths{Owner: d.Owner} }, append(entries, state.Entry{Key: []byte(wire.SuspectsKey)})...)
	w.verdicts = wire.Verdicts{Skipped: w.verdicts.Skipped}
	w.storeVerdicts()
}

// HeldUntil is the time before which the open epoch should not be cut. It has a conviction, and the program may yet turn out to be at fault.
func (w *Watch) HeldUntil() time.Time {
	if !w.heldUntil.IsZero() && len(w.copy.inARowOf(w.slot.Number)) == 0 {
		w.heldUntil = time.Time{}
	}
	return w.heldUntil
}

// Cut must come before the slot's epoch is cut.
func (w *Watch) Cut() {
	if w.careful {
		w.verdicts.InARow = w.copy.inARowOf(w.slot.Number)
		w.storeVerdicts()
	}
}

func (w *Watch) storeVerdicts() {
	key, value := []byte(wire.VerdictsKey), wire.EncodeDeathEntry(w.verdicts)
	switch old, empty := w.slot.State.Peek(key), len(w.verdicts.Skipped)+len(w.verdicts.InARow) == 0; {
	case empty && old != nil:
		w.slot.State.Delete(key)
	case !empty && !bytes.Equal(old, value):
		w.slot.State.Put(key, value)
	}
}

// Committed must come before the slot hears of a commit.
func (w *Watch) Committed() { w.record.tell(w.slot.State) }

// Release says that the process has not died in the slot, whatever becomes of it from now on. The result waits until Kafka has that.
func (w *Watch) Release() (wait func(context.Context) error) {
	w.cancel()
	w.seat.vacate(true)
	return w.record.update(func(d *wire.Deaths) {
		w.record.released = true
		for i := range d.Accused {
			if w.copy.doubted.Load() {
				w.reopen(&d.Accused[i])
			}
		}
	})
}
