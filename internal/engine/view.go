package engine

import (
	"cmp"
	"fmt"

	"github.com/weirstream/weir/internal/engine/bundle"
	"github.com/weirstream/weir/internal/engine/stored"
	"github.com/weirstream/weir/internal/model/element"
	"github.com/weirstream/weir/internal/model/window"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire"
)

// view is one side input of one step. Every slot stores all of it.
type view struct {
	spec plan.View
	from *node // the broadcast
	keys wire.Timeline
	bags stored.OpenBags
	// perKey is set if there is a bag for each key of a window, rather than one.
	perKey bool
	mapper *mapper // nil if the runner knows the mapping itself

	expiring stored.Sweep
	// Windows that end at or before expiredEnd are no longer read.
	expiredEnd window.Time
	// fired remembers, for a triggered side input, whether windows have had a pane.
	fired map[window.Window]bool
	// changed is set when one gets its first.
	changed bool
	// seen is the watermark when the waiting elements were last looked at.
	seen window.Time
	// replaced has the values that later panes have replaced, and that are still in their bags.
	replaced replacedValues
	// stored remembers, if each whole pane starts with the one before, how many bytes of a window's are stored.
	stored map[window.Window]int

	parsed element.Windowed
	key    []byte
}

func newView(spec plan.View, from *node) *view {
	keys := wire.SpaceSide.Timeline(from.ID)
	return &view{
		mapper: newMapper(spec, from), spec: spec, from: from, keys: keys, bags: stored.NewOpenBags(from.slot.bags),
		perKey: spec.PerKey(), replaced: replacedValues{}, stored: map[window.Window]int{},
		expiring: stored.NewSweep(from.slot.State, keys), expiredEnd: window.MinTime, seen: window.MinTime, fired: map[window.Window]bool{},
	}
}

// bagKey returns a state key that is valid until the next call.
func (v *view) bagKey(w window.Window, key []byte) []byte {
	v.key = wire.SideKey{Operator: v.from.ID, Window: w, HasKey: v.perKey, Key: wire.UserKey{Bytes: key}}.Append(v.key[:0])
	return v.key
}

func (v *view) bagOf(w window.Window, key []byte) (*stored.OpenBag, error) {
	return v.bags.Get(v.bagKey(w, key))
}

func (v *view) receive(elem []byte, late *dropCounter) error {
	stream, e := v.from.Outputs[0], &v.parsed
	err := stream.Windows.Parse(elem, e)
	for i := 0; i < len(e.Windows) && err == nil; i++ {
		w := e.Windows[i]
		if v.from.tracker.Out().Time > stream.Windowing.Expiry(w) {
			if v.from.isHome() { // Every slot drops its own copy.
				late.drop(w, 1)
			}
			continue
		}
		switch v.spec.Update {
		case plan.ReplaceWhole:
			err = v.replace(w, e.Body)
		case plan.ReplaceByGroup:
			err = v.addToShare(w, e)
		default:
			err = v.add(w, e.Body, e.Pane.Index)
		}
		v.expiring.Note(w.End)
		if v.spec.Triggered && !v.fired[w] {
			v.remember(w, true)
			v.changed = true
		}
	}
	return err
}

// split returns the key of an element's bag, and what that bag keeps of it.
func (v *view) split(body []byte) (key, value []byte, err error) {
	if !v.perKey {
		return nil, body, nil
	}
	key, value, err = v.spec.Coder.Parts[0].Split(body)
	if !v.spec.Keyed {
		value = body
	}
	return key, value, err
}

func (v *view) add(w window.Window, body []byte, pane int64) error {
	key, value, err := v.split(body)
	if err != nil {
		return err
	}
	b, err := v.bagOf(w, key)
	if err != nil {
		return err
	}
	switch {
	case v.spec.Update != plan.ReplaceByPane:
	case pane < b.Pane: // A later pane has overtaken it in a Reshuffle.
		return nil
	case pane > b.Pane:
		v.bags.Clear(b)
		b.Pane = pane
	}
	v.bags.Add(b, key, value)
	return nil
}

// replace takes a whole pane at once, so that no main element sees half of it.
// Of an accumulating pane it stores only what is new.
func (v *view) replace(w window.Window, pane []byte) (err error) {
	if len(pane) < element.CountSize {
		return element.ErrMalformed
	}
	rest := pane[element.CountSize:]
	have, grown := v.stored[w]
	if strategy := v.from.Outputs[0].Windowing; strategy.Accumulates && !strategy.Fn.Merges() {
		if len(v.stored) > rememberedWindows {
			clear(v.stored)
		}
		v.stored[w] = len(rest)
	}
	if grown && have <= len(rest) {
		rest = rest[have:]
	} else {
		err = v.bags.ClearRange(v.keys.Window(w))
	}
	for len(rest) > 0 && err == nil {
		var body []byte
		if body, rest, err = v.spec.Coder.Split(rest); err == nil {
			err = v.add(w, body, 0)
		}
	}
	return err
}

// rememberedWindows bounds what a view keeps in memory to save work.
const rememberedWindows = 4096

func (v *view) remember(w window.Window, fired bool) {
	if len(v.fired) > rememberedWindows {
		clear(v.fired)
	}
	v.fired[w] = fired
}

func (v *view) sideWindow(main window.Window) window.Window {
	if v.mapper != nil {
		return v.mapper.known[main]
	}
	return v.spec.Mapping.SideWindow(main)
}

func (v *view) ready(main window.Window) bool {
	w := v.sideWindow(main)
	if complete := v.from.tracker.Out().Time > w.Last(); complete || !v.spec.Triggered {
		return complete
	}
	fired, known := v.fired[w]
	if !known {
		v.bags.Save()
		lo, hi := v.keys.Window(w)
		fired = len(v.from.slot.State.Scan(lo, hi, 1)) > 0
		v.remember(w, fired)
	}
	return fired
}

func (v *view) expired(main window.Window) bool {
	return v.sideWindow(main).End <= v.expiredEnd
}

func (v *view) read(encodedWindow, key []byte) (bundle.Pages, error) {
	w, err := v.from.Outputs[0].Windows.ParseWindow(encodedWindow)
	if err = cmp.Or(err, v.removeReplaced()); err != nil {
		return nil, err
	}
	if v.perKey && !v.spec.Keyed {
		return v.bags.Values(v.keys.Window(w)), nil
	}
	b, err := v.bagOf(w, key)
	if err != nil {
		return nil, err
	}
	return v.from.slot.bags.Pages(&b.Values), nil
}

func (v *view) readKeys(encodedWindow []byte) (bundle.Pages, error) {
	w, err := v.from.Outputs[0].Windows.ParseWindow(encodedWindow)
	if err = cmp.Or(err, v.removeReplaced()); err != nil {
		return nil, err
	}
	if !v.spec.Keyed {
		return nil, fmt.Errorf("the side input %q has no keys", v.spec.ID)
	}
	return v.bags.UserKeys(v.keys.Window(w)), nil
}

// expire deletes the windows that only expired main windows would read, given the reading stage's watermark.
func (v *view) expire(main window.Strategy, reader window.Time) error {
	// At the end of the job, deleting would only delay the result.
	if v.spec.Mapping.Kind == window.GlobalWindows || reader == window.MaxTime {
		return nil
	}
	v.expiredEnd = expiredEnd(main, reader)
	return v.from.slot.expireBags(&v.expiring, v.expiredEnd)
}
