package engine

import (
	"github.com/weirstream/weir/internal/bundle"
	"github.com/weirstream/weir/internal/element"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/state"
	"github.com/weirstream/weir/internal/window"
	"github.com/weirstream/weir/internal/wire"
)

// view is one side input of one step. Every slot stores all of it.
type view struct {
	plan.View
	from   *node // the broadcast
	prefix []byte
	bags   openBags

	// firstEnd is never after the end of the first stored window.
	firstEnd window.Time
	// Windows that end at or before expiredEnd are no longer read.
	expiredEnd window.Time

	parsed element.Windowed
	key    []byte
}

func newView(spec plan.View, from *node) *view {
	return &view{
		View: spec, from: from, prefix: wire.SpaceSide.Prefix(from.ID), bags: newOpenBags(from.slot),
		firstEnd: window.MinTime, expiredEnd: window.MinTime,
	}
}

func (v *view) stateKey(w window.Window, key []byte) []byte {
	v.key = wire.AppendWindow(append(v.key[:0], v.prefix...), w)
	if v.Keyed {
		v.key = wire.AppendUserKey(v.key, key)
	}
	return v.key
}

func (v *view) receive(elem []byte, late *lateCounter) error {
	stream, e := v.from.Outputs[0], &v.parsed
	if err := stream.Windows.Parse(elem, e); err != nil {
		return err
	}
	key, value := []byte(nil), e.Body
	if v.Keyed {
		var err error
		if key, value, err = stream.Coder.Parts[0].Split(e.Body); err != nil {
			return err
		}
	}
	for _, w := range e.Windows {
		if v.from.tracker.Out().Time > stream.Windowing.Expiry(w) {
			late.drop(w, 1)
			continue
		}
		if err := v.bags.add(v.stateKey(w, key), nil, value); err != nil {
			return err
		}
		v.firstEnd = min(v.firstEnd, w.End)
	}
	return nil
}

func (v *view) ready(main window.Window) bool {
	return v.from.tracker.Out().Time > v.Mapping.SideWindow(main).Last()
}

func (v *view) expired(main window.Window) bool {
	return v.Mapping.SideWindow(main).End <= v.expiredEnd
}

func (v *view) read(encodedWindow, key []byte) (bundle.Pages, error) {
	w, err := v.from.Outputs[0].Windows.ParseWindow(encodedWindow)
	if err != nil {
		return nil, err
	}
	v.bags.save()
	s := v.from.slot
	values, err := parseKeyedBag(s.State.Get(v.stateKey(w, key)))
	if err != nil {
		return nil, err
	}
	return values.pages(s), s.State.Err()
}

// expire deletes the windows that only expired main windows would read, given the reading stage's watermark.
func (v *view) expire(reader, lateness window.Time) (err error) {
	// At the end of the job, deleting would only delay the result.
	if v.Mapping.Kind == window.GlobalWindows || reader == window.MaxTime {
		return nil
	}
	if v.expiredEnd = reader.Add(-lateness); v.firstEnd > v.expiredEnd {
		return nil
	}
	s, from := v.from.slot, wire.AppendTime(v.prefix, v.firstEnd)
	v.firstEnd = window.MaxTime
	enough := s.allowance()
	s.State.Each(from, wire.After(v.prefix), func(e state.Entry) bool {
		key := wire.NewReader(e.Key[wire.PrefixSize:])
		if end := key.Time(); end > v.expiredEnd || enough() {
			v.firstEnd = end
			return false
		}
		var values keyedBag
		values, err = parseKeyedBag(e.Value)
		values.discard(s)
		s.State.Delete(e.Key)
		return err == nil
	})
	return err
}
