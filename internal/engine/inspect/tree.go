package inspect

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/weirstream/weir/internal/engine/migrate"
	"github.com/weirstream/weir/internal/model/element"
	"github.com/weirstream/weir/internal/model/schema"
	"github.com/weirstream/weir/internal/model/window"
	"github.com/weirstream/weir/internal/wire"
)

// A composer's step keeps a key's state as a sorted map. docs/formats.md has its entries.

const (
	keyedKind = "keyed step"
	fieldCell = "field "
)

// tree reads the map a page at a time.
func (r *reader) tree() error {
	k := r.globalKey(wire.TreeHead)
	stored, err := r.entries.Get(k.Append(nil))
	if stored == nil || err != nil {
		return err
	}
	head, err := r.bytesIn(stored)
	if err != nil {
		return err
	}
	entries, pages, err := wire.ParseTreeHead(head)
	for err == nil {
		if err = r.treeEntries(entries); len(pages) == 0 || err != nil {
			break
		}
		entries, err = r.page(k, pages[0])
		pages = pages[1:]
	}
	return err
}

func (r *reader) page(head wire.CellKey, id uint64) ([]wire.TreeEntry, error) {
	stored, err := r.entries.Need(wire.TreePageKey(head, id), "state")
	if err == nil {
		stored, err = r.bytesIn(stored)
	}
	if err != nil {
		return nil, err
	}
	return wire.ParseTreePage(stored)
}

// bytesIn returns the one value of a cell of bytes.
func (r *reader) bytesIn(cell []byte) (value []byte, err error) {
	b, err := wire.ParseKeyedBag(cell)
	if err == nil {
		err = r.eachPage(b.Values, func(page []byte) { value = append(value, page...) })
	}
	value, _, cutErr := element.CutPrefixed(value)
	return value, cmp.Or(err, cutErr)
}

func (r *reader) treeEntries(entries []wire.TreeEntry) error {
	for _, e := range entries {
		key, value := wire.NewReader(e.Key[1:]), wire.NewReader(e.Value)
		r.treeEntry(e.Key[0], &key, &value)
		if err := cmp.Or(key.Err(), value.Err()); err != nil {
			return wire.Damaged("state", err)
		}
	}
	return nil
}

var (
	joinSides = map[byte]string{'l': "left", 'r': "right"}
	fared     = map[byte]string{0: "no partner yet", 1: "paired", 2: "in a pair that failed"}
)

func (r *reader) treeEntry(first byte, key, value *wire.Reader) {
	switch first {
	case 's':
		r.addItem("seen", "spans of event time", func() Item {
			return Item{Value: fmt.Appendf(nil, `{"first": %q, "last": %q}`, key.Time(), value.Time())}
		})
	case 'l', 'r':
		r.addItem(joinSides[first], "waiting elements", func() Item {
			return Item{Time: key.Time().String(), Note: fared[value.Byte()], Value: r.envelope(value.Rest())}
		})
	case 'w':
		r.addItem("parked", r.parkedKind(), func() Item { return Item{Time: value.Time().String(), Value: r.envelope(value.Rest())} })
	case 'a':
		r.addItem("setback", "of the first parked element", func() Item {
			return Item{Value: fmt.Appendf(nil, `{"next_attempt": %q, "delays": %d, "calls": %d}`, value.Time(), value.Uvarint(), value.Uvarint())}
		})
	case 'v':
		r.addItem("row", "table", func() Item { return r.row(key, value) })
	case 'c':
		r.fieldItem(key, value)
	case byte(wire.EventTime), byte(wire.ProcessingTime):
		if due := key.Time(); key.Byte() == 'u' { // The others are those at which an item expires, which that says itself.
			r.state.Timers.add(r.limit, func() Timer {
				return Timer{Name: r.text(key.Rest()), Clock: clocks[wire.TimeDomain(first)], Due: due.String()}
			})
		}
	}
}

func (r *reader) parkedKind() string {
	if r.step.Cells["kind"] == "retry later" {
		return "elements that wait for a later attempt"
	}
	return "elements that wait for the table"
}

func (r *reader) addItem(name, kind string, item func() Item) {
	cells := &r.state.Cells
	i := slices.IndexFunc(cells.Items, func(c Cell) bool { return c.Name == name })
	if i < 0 {
		i, cells.Items, cells.Count = len(cells.Items), append(cells.Items, Cell{Name: name, Kind: kind}), cells.Count+1
	}
	cells.Items[i].Values.add(r.limit, item)
}

func (r *reader) envelope(b []byte) json.RawMessage {
	var parts []string
	for _, cell := range []string{"origin", "element", "right origin", "right element", "row"} {
		parts = append(parts, cmp.Or(r.step.Cells[cell], "none"))
	}
	return r.show.Whole(schema.Parse("envelope<"+strings.Join(parts, ", ")+">").Bare(), b)
}

func (r *reader) row(key, value *wire.Reader) (item Item) {
	if key.More() {
		item.Time = key.Time().String()
	}
	if item.Value = json.RawMessage("null"); value.Byte() == schema.RowSide {
		item.Value = r.show.Whole(schema.Parse(r.step.Cells["row"]), value.Rest())
	} else {
		item.Note = "deleted"
	}
	return item
}

func (r *reader) fieldItem(key, value *wire.Reader) {
	name := string(key.Bytes())
	kind, keys, values := migrate.ParseCell(r.step.Cells[fieldCell+name])
	r.addItem(name, kind, func() (item Item) {
		if expires := value.Time(); expires < window.MaxTime {
			item.Expires = expires.String()
		}
		if keys != nil && keys.Kind == schema.String {
			item.Key = r.show.AppendBytes(nil, key.Rest())
		} else if keys != nil {
			item.Key = r.show.Whole(keys, key.Rest())
		}
		item.Value = r.show.Whole(cmp.Or(values, &schema.Type{Kind: schema.Unreadable, Text: kind}), value.Rest())
		return item
	})
}
