package engine

import (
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

	parsed element.Windowed
	key    []byte
}

func newView(spec plan.View, from *node) *view {
	keys := wire.SpaceSide.Timeline(from.ID)
	return &view{
		mapper: newMapper(spec, from), spec: spec, from: from, keys: keys, bags: stored.NewOpenBags(from.slot.bags),
		perKey:   spec.Keyed || spec.Update == plan.ReplaceByPane && spec.Coder.Shape == element.Pair,
		expiring: stored.NewSweep(from.slot.State, keys), expiredEnd: window.MinTime, seen: window.MinTime, fired: map[window.Window]bool{},
	}
}

func (v *view) bagOf(w window.Window, key []byte) (*stored.OpenBag, error) {
	v.key = wire.SideKey{Operator: v.from.ID, Window: w, HasKey: v.perKey, Key: wire.UserKey{Bytes: key}}.Append(v.key[:0])
	return v.bags.Get(v.key)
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
		if v.spec.Update == plan.ReplaceWhole {
			err = v.replace(w, e.Body)
		} else {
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

func (v *view) add(w window.Window, body []byte, pane int64) (err error) {
	key, value := []byte(nil), body
	if v.perKey {
		if key, value, err = v.spec.Coder.Parts[0].Split(body); err != nil {
			return err
		}
		if !v.spec.Keyed {
			value = body
		}
	}
	b, err := v.bagOf(w, key)
	if err != nil {
		return err
	}
	if v.spec.Update == plan.ReplaceByPane && pane > b.Pane {
		v.bags.Clear(b)
		b.Pane = pane
	}
	v.bags.Add(b, key, value)
	return nil
}

// replace takes a whole pane at once, so that no main element sees half of it.
func (v *view) replace(w window.Window, pane []byte) error {
	if len(pane) < element.CountSize {
		return element.ErrMalformed
	}
	err := v.bags.ClearRange(v.keys.Window(w))
	for rest := pane[element.CountSize:]; len(rest) > 0 && err == nil; {
		var body []byte
		if body, rest, err = v.spec.Coder.Split(rest); err == nil {
			err = v.add(w, body, 0)
		}
	}
	return err
}

func (v *view) remember(w window.Window, fired bool) {
	if len(v.fired) > 4096 {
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
	if err != nil {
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
	if err != nil {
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
