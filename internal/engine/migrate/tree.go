package migrate

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/weirstream/weir/internal/model/element"
	"github.com/weirstream/weir/internal/model/schema"
	"github.com/weirstream/weir/internal/wire"
)

// treeFate is what becomes of the sorted map in which a composer's step keeps a key's state. docs/formats.md has its entries.
type treeFate struct {
	envelopes, rows *schema.Converter
	dropsRows       bool
	// fields has those of a keyed step that change.
	fields map[string]cellFate
}

func (c *comparer) planTree() {
	op := c.op
	was, now := op.stream.was, schema.ParseElement(op.to.Exact[wire.CoderCell])
	if op.was.Cells["kind"] == "" || was.Kind != schema.Pair || was.Parts[1].Kind != schema.Envelope || now.Kind != schema.Pair {
		return
	}
	was, now = was.Parts[1], now.Parts[1]
	const row = 4
	tree := &treeFate{envelopes: c.again(was.Bare(), now.Bare()), rows: c.again(was.Parts[row], now.Parts[row]), fields: map[string]cellFate{}}
	for cell, fate := range op.cells {
		if name, isField := strings.CutPrefix(cell, fieldCell); isField {
			tree.fields[name] = fate
		}
	}
	if len(tree.fields) > 0 || tree.envelopes != nil && op.was.Cells["kind"] != "dedupe" {
		op.tree = tree
	}
}

// tree rewrites a key's whole map when it is given the head. The pages come and go with that.
func (r *rewrite) tree(op *operator, k wire.CellKey, head wire.KeyedBag, to int) error {
	if k.State != wire.TreeHead {
		return nil
	}
	entries, err := r.takeTree(k, head)
	if err != nil {
		return err
	}
	var kept []wire.TreeEntry
	for _, e := range entries {
		if e, err = op.tree.convert(e); err != nil {
			return err
		} else if e.Key != nil {
			kept = append(kept, e)
		}
	}
	slices.SortFunc(kept, func(a, b wire.TreeEntry) int { return bytes.Compare(a.Key, b.Key) })
	first, pages := wire.BuildTree(kept)
	old := k.Append(nil)
	if k.Operator = op.to.ID; first == nil {
		r.remove(old)
		return nil
	}
	for i, page := range pages {
		r.put(to, wire.TreePageKey(k, uint64(i+1)), r.bytesCell(page, to))
	}
	r.move(old, to, k.Append(nil), r.bytesCell(first, to))
	return nil
}

// takeTree returns a map's entries, and removes all of it but the head's own entry.
func (r *rewrite) takeTree(k wire.CellKey, head wire.KeyedBag) ([]wire.TreeEntry, error) {
	first, err := r.takeBytes(head)
	if err != nil {
		return nil, err
	}
	entries, pages, err := wire.ParseTreeHead(first)
	for i := 0; i < len(pages) && err == nil; i++ {
		key := wire.TreePageKey(k, pages[i])
		value, getErr := r.in.need(key, "state")
		b, parseErr := wire.ParseKeyedBag(value)
		page, takeErr := r.takeBytes(b)
		more, pageErr := wire.ParseTreePage(page)
		entries, err = append(entries, more...), cmp.Or(getErr, parseErr, takeErr, pageErr)
		r.remove(key)
	}
	return entries, err
}

// takeBytes returns the one value of a cell of bytes, and removes its chunks.
func (r *rewrite) takeBytes(b wire.KeyedBag) ([]byte, error) {
	var value []byte
	err := r.eachPage(b.Values, func(page []byte) error {
		value = append(value, page...)
		return nil
	})
	value, _, cutErr := element.CutPrefixed(value)
	return value, cmp.Or(err, cutErr, r.removeChunks(b.Values.Runs...))
}

func (r *rewrite) bytesCell(value []byte, to int) []byte {
	out := bagWriter{r: r, to: to, Bag: wire.Bag{Count: 1}}
	out.add(element.AppendPrefixed(nil, value))
	return wire.KeyedBag{Values: out.Bag}.Append(nil)
}

// convert returns an entry with no key if it is dropped.
func (t *treeFate) convert(e wire.TreeEntry) (_ wire.TreeEntry, err error) {
	if t.dropsRows && e.IsVersion() {
		return wire.TreeEntry{}, nil
	}
	var values *schema.Converter
	start, content := e.Content()
	switch content {
	case wire.TreeEnvelope:
		values = t.envelopes
	case wire.TreeRow:
		values = t.rows
	default:
	}
	if before, field, after, ok := e.Field(); ok {
		if fate, changes := t.fields[field]; changes && fate.name == "" {
			return wire.TreeEntry{}, nil
		} else if changes {
			e.Key = slices.Concat(before, wire.AppendBytes(nil, fate.name), after)
			if content == wire.TreeItem {
				values = fate.values
			}
		}
	}
	if values != nil {
		e.Value, err = values.Whole(e.Value[:start:start], e.Value[start:])
	}
	return e, err
}
