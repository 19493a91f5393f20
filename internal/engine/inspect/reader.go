package inspect

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/weirstream/weir/internal/engine/migrate"
	"github.com/weirstream/weir/internal/model/element"
	"github.com/weirstream/weir/internal/model/schema"
	"github.com/weirstream/weir/internal/model/window"
	"github.com/weirstream/weir/internal/wire"
)

// reader finds what one operator has for one key, in one slot.
type reader struct {
	lookup
	entries migrate.Entries
	id      uint32
	step    wire.Step
	windows element.WindowCoder
	limit   int
	show    schema.Shower
	state   KeyState
}

// bytesPerItem is how much of a string is shown for each item that the limit allows.
const bytesPerItem = 100

func newReader(entries migrate.Entries, l lookup, step wire.Step, limit int) *reader {
	r := &reader{
		lookup: l, entries: entries, id: migrate.IDOf(l.operator), step: step, windows: migrate.WindowsOf(step), limit: limit,
		show: schema.Shower{Items: limit, Bytes: limit * bytesPerItem}, state: KeyState{Step: l.operator, Kind: kindOf(step)},
	}
	r.show.Named = recordShower(r.show)
	return r
}

func (r *reader) read() error {
	switch kind := r.step.Cells[kindCell]; {
	case r.step.IsGrouping():
		return r.each(wire.SpaceGroup, r.group)
	case kind == "":
		return cmp.Or(r.globalCells(), r.each(wire.SpaceUser, r.windowedCells()), r.sortedInput(), r.each(wire.SpaceTimer, r.timer))
	case kind == keyedKind: // Its Beam timers only stand for the next of those in its map.
		return r.tree()
	default:
		return cmp.Or(r.tree(), r.each(wire.SpaceTimer, r.timer))
	}
}

// each visits all the operator's entries in a space, which are in the order of their windows or times and not of their keys.
func (r *reader) each(space wire.Space, visit func(key, value []byte) error) error {
	timeline := space.Timeline(r.id)
	return r.entries.Between(timeline.Start(), timeline.End(), visit)
}

func (r *reader) span(w window.Window) *Span { return spanOf(w, r.windows == element.CustomWindows) }

func (r *reader) group(key, value []byte) error {
	k, err := wire.ParseGroupKey(key)
	if err != nil || !r.is(k.Key) {
		return err
	}
	// The states of any further triggers are taken for the fields behind them, none of which is shown.
	var g wire.Group
	g.Init(k.Window, 1)
	if err := g.Parse(value, k.Window); err != nil {
		return err
	}
	r.state.Windows.add(r.limit, func() Window {
		w := Window{Window: r.span(k.Window), Ended: g.Ended, Closed: g.Trigger[0].Finished, Panes: g.Panes}
		if g.Alarm != window.MaxTime {
			w.Due = g.Alarm.String()
		}
		_, values := pairOf(r.step)
		err = r.addValues(&w.Values, g.Values, values, nil)
		return w
	})
	return err
}

// eachPage visits a bag's chunks and then its newest values.
func (r *reader) eachPage(b wire.Bag, visit func(page []byte)) error {
	for _, run := range b.Runs {
		for i := range run.Chunks {
			chunk, err := r.entries.Need(wire.ChunkKey{Run: run.ID, Index: i}.Append(nil), "values")
			if err != nil {
				return err
			}
			visit(chunk)
		}
	}
	visit(b.Tail)
	return nil
}

// addValues counts all of a bag's, and shows the first. A value may be in several chunks.
func (r *reader) addValues(list *List[Item], b wire.Bag, t *schema.Type, key json.RawMessage) error {
	var rest []byte
	var failed error
	err := r.eachPage(b, func(page []byte) {
		if len(rest) > element.MaxSize {
			return
		}
		for rest, failed = append(rest, page...), nil; len(rest) > 0; {
			value, after, err := t.Cut(rest)
			if err != nil || len(value) == 0 {
				failed = cmp.Or(err, schema.ErrMismatch)
				return
			}
			list.add(r.limit, func() Item { return Item{Key: key, Value: r.show.Whole(t, value)} })
			rest = after
		}
	})
	if failed != nil {
		list.Incomplete, list.Items = true, append(list.Items, Item{Key: key, Value: r.show.Undecoded(rest, failed)})
	}
	return err
}

const stateCell = "state "

// states lists the ids of the user's.
func (r *reader) states() (ids []string) {
	for _, cell := range slices.Sorted(maps.Keys(r.step.Cells)) {
		if id, isState := strings.CutPrefix(cell, stateCell); isState {
			ids = append(ids, id)
		}
	}
	return ids
}

func (r *reader) globalKey(state string) wire.CellKey {
	return wire.CellKey{Operator: r.id, Window: window.Global, Key: wire.UserKey{Bytes: r.key}, State: state}
}

func (r *reader) globalCells() error {
	for _, id := range r.states() {
		k := r.globalKey(id)
		value, err := r.entries.Get(k.Append(nil))
		if value != nil && err == nil {
			err = r.cellEntry(r.newCell(k), k, value)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// newCell returns nil if there is no room for it. There is for every state of as many windows as the limit allows.
func (r *reader) newCell(k wire.CellKey) *Cell {
	cells := &r.state.Cells
	cells.add(r.limit*len(r.states()), func() Cell { return Cell{Name: k.State, Window: r.span(k.Window)} })
	if cells.Count > int64(len(cells.Items)) {
		return nil
	}
	return &cells.Items[len(cells.Items)-1]
}

// windowedCells returns the visitor of wire.SpaceUser, in which the entries of one cell follow each other.
func (r *reader) windowedCells() func(key, value []byte) error {
	var cell *Cell
	var last wire.CellKey
	return func(key, value []byte) error {
		k, err := wire.ParseCellKey(key)
		if err != nil || !r.is(k.Key) {
			return err
		}
		if k.Window != last.Window || k.State != last.State {
			cell, last = r.newCell(k), k
		}
		return r.cellEntry(cell, k, value)
	}
}

func (r *reader) cellEntry(cell *Cell, k wire.CellKey, value []byte) error {
	b, err := wire.ParseKeyedBag(value)
	if cell == nil || err != nil {
		return err
	}
	_, description := r.step.Described(stateCell + k.State)
	kind, keys, values := migrate.ParseCell(description)
	var entry json.RawMessage
	if cell.Kind = kind; k.HasEntry && keys != nil {
		entry = r.show.Whole(keys, k.Entry.Or(b.LongKey))
	}
	switch {
	case values != nil:
		return r.addValues(&cell.Values, b.Values, values, entry)
	case entry != nil: // a set's member
		cell.Values.add(r.limit, func() Item { return Item{Value: entry} })
		return nil
	}
	return r.addValues(&cell.Values, b.Values, &schema.Type{Kind: schema.Unreadable, Text: description}, nil)
}

// sortedInput shows the elements that wait for their turn as one more cell, whatever their windows.
func (r *reader) sortedInput() error {
	cell := Cell{Name: "input", Kind: "sorted by time"}
	_, values := pairOf(r.step)
	err := r.each(wire.SpaceWaiting, func(_, value []byte) error {
		var e element.Windowed
		waiting, err := wire.ParseWaiting(value)
		elem, _, cutErr := waiting.Cut()
		if err = cmp.Or(err, cutErr, r.windows.Parse(elem, &e)); err != nil {
			return err
		}
		if body, isKeys := bytes.CutPrefix(e.Body, r.key); isKeys {
			cell.Values.add(r.limit, func() Item { return Item{Time: e.Time.String(), Value: r.show.Whole(values, body)} })
		}
		return nil
	})
	if cell.Values.Count > 0 {
		r.state.Cells.add(len(r.state.Cells.Items)+1, func() Cell { return cell })
	}
	return err
}

var clocks = map[wire.TimeDomain]string{wire.EventTime: "event time", wire.ProcessingTime: "processing time"}

func (r *reader) timer(key, value []byte) error {
	if alarm, ok := wire.ParseKeyAlarm(key); ok {
		if bytes.Equal(alarm.Key, r.key) {
			r.state.Timers.add(r.limit, func() Timer {
				return Timer{Name: wire.KeyAlarmFamily, Clock: clocks[wire.EventTime], Due: (alarm.Due - 1).String(), Window: r.span(window.Global)}
			})
		}
		return nil
	}
	k, keyErr := wire.ParseTimerKey(key)
	stored, err := wire.ParseTimer(value)
	// Beam's encoding of a timer starts with its key, and no key's encoding starts with another's.
	rest, isKeys := bytes.CutPrefix(stored.Data, r.key)
	if err = cmp.Or(keyErr, err); err != nil || !isKeys {
		return err
	}
	t, err := r.windows.ParseTimer(&element.Coder{Shape: element.Empty}, rest)
	if err != nil {
		return wire.Damaged("timer", err)
	}
	tag, _, err := element.CutPrefixed(t.Tag)
	r.state.Timers.add(r.limit, func() Timer {
		return Timer{Name: stored.Family, Tag: r.text(tag), Clock: clocks[k.Domain], Due: t.Fire.String(), Window: r.span(t.Window)}
	})
	return err
}

// text cuts a name that the user's code has made.
func (r *reader) text(name []byte) string {
	if len(name) > r.show.Bytes {
		return string(name[:r.show.Bytes]) + "…"
	}
	return string(name)
}
