package engine

import (
	"cmp"
	"maps"
	"slices"

	"github.com/weirstream/weir/internal/engine/stored"
	"github.com/weirstream/weir/internal/model/element"
	"github.com/weirstream/weir/internal/model/window"
	"github.com/weirstream/weir/internal/wire"
)

// A group's share of a side input is the elements that its latest pane has given. A view keeps each
// share apart, to know what the next pane replaces. It keeps the values in the usual bags too, where
// a step finds them by their own keys, and so does a copy of the application that knows no shares.

// replacedValues counts values, by the state key of their bag.
type replacedValues map[string]map[string]int

// addToShare adds an element to a side input whose elements come with tags.
func (v *view) addToShare(w window.Window, e *element.Windowed) error {
	tag, tagged := wire.TagIn(e.Time, e.Pane)
	key, value, err := v.split(e.Body)
	if err != nil {
		return err
	}
	if tag.Known() {
		if current, err := v.joinShare(w, tag, key, e.Body); err != nil || !current {
			return err
		}
	}
	b, err := v.bagOf(w, key)
	if err != nil {
		return err
	}
	if tag.Index > b.Pane && v.replacesBag(b, w, tag, tagged) {
		v.bags.Clear(b)
		delete(v.replaced, string(v.key))
		if tag.Known() && !v.perKey && w == window.Global {
			return v.refillGlobal(tag.Index)
		}
	}
	switch {
	case tagged && b.Values.Count == 0:
		v.startTagged(b)
	case !tagged && hasOnlyTagged(b):
		b.Values.Runs = b.Values.Runs[1:]
	}
	b.Pane = max(b.Pane, tag.Index)
	v.bags.Add(b, key, value)
	return nil
}

// onlyTagged is an empty run that comes first in a bag whose values all came with tags.
// A copy that knows no tags reads past it, and drops it when it replaces the values.
var onlyTagged wire.Run

func (v *view) startTagged(b *stored.OpenBag) {
	b.Values.Runs = []wire.Run{onlyTagged, {ID: v.from.slot.ids.Next()}}
}

func hasOnlyTagged(b *stored.OpenBag) bool {
	return len(b.Values.Runs) > 0 && b.Values.Runs[0] == onlyTagged
}

// replacesBag decides what an element does to the values in its bag that are in no share, if its pane is later than theirs.
// They may be other keys', and so they stay, unless they are more likely its own.
func (v *view) replacesBag(b *stored.OpenBag, w window.Window, tag wire.PaneTag, tagged bool) bool {
	alone := b.Values.Count == 1
	switch {
	case !tagged: // It was sent by a copy that knows no tags, and which replaces by key.
		return alone || v.perKey
	case !tag.Known():
		return alone
	}
	// What such a copy has left in the global window would otherwise stay for ever.
	return !hasOnlyTagged(b) && (alone || v.perKey || w == window.Global)
}

// refillGlobal gives the global window's one bag, which has just been cleared, the values of all shares again.
func (v *view) refillGlobal(pane int64) error {
	pages := v.bags.Values(v.keys.Window(wire.ShareKey(v.from.ID, window.Global, wire.GroupDigest{}, nil).Window))
	b, err := v.bagOf(window.Global, nil) // To scan has closed it.
	if err != nil {
		return err
	}
	b.Pane = pane
	v.startTagged(b)
	for {
		page, err := pages()
		if page == nil {
			return err
		}
		if err := v.eachElement(page, func(_, value []byte) { v.bags.Add(b, nil, value) }); err != nil {
			return err
		}
	}
}

// eachElement visits a page of a share, as split takes its elements apart.
func (v *view) eachElement(page []byte, visit func(key, value []byte)) error {
	for len(page) > 0 {
		body, rest, err := v.spec.Coder.Split(page)
		if err != nil || len(body) == 0 {
			return wire.Damaged("values", cmp.Or(err, element.ErrMalformed))
		}
		key, value, err := v.split(body)
		if err != nil {
			return err
		}
		visit(key, value)
		page = rest
	}
	return nil
}

// joinShare adds an element to its group's share. It reports false if a later pane has overtaken the element.
func (v *view) joinShare(w window.Window, tag wire.PaneTag, key, body []byte) (current bool, err error) {
	if v.from.Outputs[0].Windowing.Accumulates {
		key = nil // Such a pane says all again. A discarding one says nothing of the keys that it does not give.
	}
	v.key = wire.ShareKey(v.from.ID, w, tag.Group, key).Append(v.key[:0])
	share, err := v.bags.Get(v.key)
	if err != nil || tag.Index < share.Pane {
		return false, err
	}
	if tag.Index > share.Pane {
		var noteErr error
		err := v.from.slot.bags.Each(&share.Values, func(page []byte) { noteErr = cmp.Or(noteErr, v.noteReplaced(w, page)) })
		if err = cmp.Or(err, noteErr); err != nil {
			return false, err
		}
		v.bags.Clear(share)
		share.Pane = tag.Index
	}
	v.bags.Add(share, nil, body)
	return true, nil
}

// noteReplaced puts off the removal of some elements, so that one pass over a bag serves many panes.
func (v *view) noteReplaced(w window.Window, elements []byte) error {
	return v.eachElement(elements, func(key, value []byte) {
		bag := string(v.bagKey(w, key))
		if v.replaced[bag] == nil {
			v.replaced[bag] = map[string]int{}
		}
		v.replaced[bag][string(value)]++
	})
}

// removeReplaced must come before the view is read, and before the epoch ends.
func (v *view) removeReplaced() error {
	if len(v.replaced) == 0 {
		return nil
	}
	values := v.spec.Coder
	if v.spec.Keyed {
		values = values.Parts[1]
	}
	for _, key := range slices.Sorted(maps.Keys(v.replaced)) {
		b, err := v.bags.Get([]byte(key))
		if err != nil {
			return err
		}
		if err := v.bags.Remove(b, values, v.replaced[key]); err != nil {
			return err
		}
	}
	clear(v.replaced)
	v.bags.Save()
	return nil
}
