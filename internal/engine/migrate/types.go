package migrate

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/weirstream/weir/internal/model/schema"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire"
)

// difference is a change within a step. If it loses something, name is what the user must name to allow that.
type difference struct {
	text, name   string
	allowed      bool
	mayBeRenamed bool
}

func (d difference) rename() string {
	if !d.mayBeRenamed {
		return ""
	}
	return d.name + "=NEW"
}

func (a *assessor) record(found []difference, step string) {
	for _, d := range found {
		switch {
		case d.name == "":
			a.changes.add(d.text, step, "")
		case d.allowed:
			a.losses.add(d.text, step, "its values are dropped")
		default:
			a.refusals.add(d.text, step, advice(d.name, "its values", d.rename()))
		}
	}
}

// cellFate is what becomes of one of the user's states or timer families.
type cellFate struct {
	// name is empty if it is dropped.
	name   string
	values *schema.Converter
}

// comparer compares the types of one operator.
type comparer struct {
	*assessor
	op   *operator
	step string
	// exact is set if the old manifest's descriptions are.
	exact bool
	found []difference
	// taken has the new names that cells have been given.
	taken map[string]bool
}

// Exact implements schema.Rules.
func (c *comparer) Exact() bool { return c.exact }

// descriptions returns those of a cell, or of the coder, to convert by. They are equal if nothing has changed.
func (c *comparer) descriptions(oldCell, newCell string) (was, now string) {
	plainWas, was := c.op.was.Described(oldCell)
	plainNow, now := c.op.to.Described(newCell)
	if !c.exact && plainWas == plainNow || !c.Manifest.Exact {
		return plainWas, plainNow
	}
	return was, now
}

// convert notes how two types differ, if their values can be converted.
func (c *comparer) convert(was, now *schema.Type) (_ *schema.Converter, ok bool) {
	if was.Text != now.Text && !c.Manifest.Exact {
		return nil, false // What is written for a new field is the Go SDK's zero value, and no other's.
	}
	converter, found, ok := schema.Compare(was, now, c.step, c)
	for _, d := range found {
		if !ok {
			break
		}
		next := difference{text: d.Text, allowed: d.Allowed, mayBeRenamed: strings.HasSuffix(d.Text, " removed")}
		if d.Field != "" {
			owner, _, _ := strings.Cut(d.Owner, " or ")
			next.name = owner + "." + d.Field
		}
		c.found = append(c.found, next)
	}
	return converter, ok
}

// again is convert for a part of types that have been compared.
func (c *comparer) again(was, now *schema.Type) *schema.Converter {
	converter, _, _ := schema.Compare(was, now, c.step, c)
	return converter
}

func (c *comparer) changed(what string, was, now *schema.Type) string {
	return fmt.Sprintf("%s of %q was %s and is now %s", what, c.step, was.Short(c), now.Short(c))
}

// sameKey reports whether two types of key have the same bytes, which decide a key's slot and its place in the state.
func (c *comparer) sameKey(was, now *schema.Type) bool {
	converter, found, ok := schema.Compare(was, now, c.step, noRules{c})
	return ok && converter == nil && len(found) == 0
}

type noRules struct{ *comparer }

func (noRules) NewName(string, string) string { return "" }
func (noRules) Drops(string, string) bool     { return false }

func (c *comparer) keyChanged(was, now *schema.Type) string {
	if was.Short(c) == now.Short(c) || was.Kind == schema.Row && now.Kind == schema.Row {
		return fmt.Sprintf("the fields of %s, the key of %q, have changed", now.Short(c), c.step)
	}
	return c.changed("the key", was, now)
}

func (c *comparer) coder() (conflict string) {
	op := c.op
	wasText, nowText := c.descriptions(wire.CoderCell, wire.CoderCell)
	if len(op.to.Inputs) == 0 {
		return ""
	}
	was, now := schema.ParseElement(wasText), schema.ParseElement(nowText)
	pairs := was.Kind == schema.Pair && now.Kind == schema.Pair
	if pairs && (op.to.keyed || op.to.replicated) && !c.sameKey(c.keyOf(was, now)) {
		return c.keyChanged(was.Parts[0], now.Parts[0])
	}
	if pairs && c.sameKey(c.keyOf(was, now)) {
		now.Parts[0] = was.Parts[0] // Its bytes must be those that the SDK would write.
	}
	whole, ok := c.convert(was, now)
	if !ok {
		return cmp.Or(c.changedPart(), c.changed("the type", was, now))
	}
	op.values = whole
	if _, groups := op.to.Spec.(*plan.GroupByKey); pairs && (groups && op.to.keyed || op.to.view != nil && op.to.view.Keyed) {
		op.values = c.again(was.Parts[1], now.Parts[1])
	}
	op.stream = c.streamOf(op.to.Inputs[0], was, now)
	if op.to.panes {
		op.stream.pane = c.again(schema.ListOf(was), schema.ListOf(now))
	}
	return ""
}

// changedPart names the part of a composer's step that cannot be converted, if there is one.
func (c *comparer) changedPart() string {
	for _, part := range []string{"origin", "element", "right origin", "right element", "row", "accumulator"} {
		wasText, nowText := c.descriptions(part, part)
		was, now := schema.Parse(cmp.Or(wasText, "none")), schema.Parse(cmp.Or(nowText, "none"))
		if _, _, ok := schema.Compare(was, now, c.step, c); !ok {
			return c.changed("the "+part, was, now)
		}
	}
	return ""
}

// keyOf returns the types by which to compare two keys. If the old one is not exact, the new one must not be either.
func (c *comparer) keyOf(was, now *schema.Type) (_, _ *schema.Type) {
	if plain := schema.ParseElement(c.op.to.Coder); !c.exact && plain.Kind == schema.Pair {
		now = plain
	}
	return was.Parts[0], now.Parts[0]
}

func (c *comparer) streamOf(in *plan.Stream, was, now *schema.Type) stream {
	s := stream{windows: in.Windows, coder: in.Coder, was: was, body: c.again(was, now), asRead: isAsRead(in)}
	if s.body != nil && isGroups(was) && isGroups(now) {
		s.values = c.again(was.Parts[1].Parts[0], now.Parts[1].Parts[0])
	}
	return s
}

func isGroups(t *schema.Type) bool { return t.Kind == schema.Pair && t.Parts[1].Kind == schema.List }

// The kinds of cell that the user names. The others are the parts of a composer's step.
const (
	stateCell = "state "
	timerCell = "timer "
	fieldCell = "field "
)

func (c *comparer) cells() (conflict string) {
	op := c.op
	op.cells, c.taken = map[string]cellFate{}, map[string]bool{}
	for _, cell := range slices.Sorted(maps.Keys(op.was.Cells)) {
		was, now := c.descriptions(cell, cell)
		kind, name, _ := strings.Cut(cell, " ")
		switch kind += " "; {
		case was == now:
		case kind == stateCell || kind == timerCell || kind == fieldCell:
			op.cells[cell] = c.userCell(kind, name)
		case cell == "kind":
			return fmt.Sprintf("%q was a %s and is now a %s", c.step, was, now)
		case cell == "key" && !c.sameKey(schema.Parse(was), schema.Parse(now)):
			return c.keyChanged(schema.Parse(was), schema.Parse(now))
		case !c.exact || !c.Manifest.Exact: // The coder's description has the other parts, if it is exact.
			return c.changed("the "+cell, schema.Parse(was), schema.Parse(now))
		}
	}
	c.planTree()
	return ""
}

func (c *comparer) userCell(kind, name string) cellFate {
	op, subject := c.op, fmt.Sprintf("the %s%q", strings.Replace(kind, fieldCell, stateCell, 1), name)
	newName := name
	if op.to.Cells[kind+name] == "" {
		newName = c.cellName(name, op.name, op.to.Name)
		if op.to.Cells[kind+newName] == "" || op.was.Cells[kind+newName] != "" || c.taken[kind+newName] {
			return c.loseCell(name, subject+" was removed", true)
		}
		c.taken[kind+newName] = true
		c.found = append(c.found, difference{text: fmt.Sprintf("%s is now called %q", subject, newName)})
	}
	wasText, nowText := c.descriptions(kind+name, kind+newName)
	was, now := parseCell(wasText), parseCell(nowText)
	ok := was.kind == now.kind && (was.key == nil || c.sameKey(was.key, now.key))
	var values *schema.Converter
	if ok && was.value != nil {
		values, ok = c.convert(was.value, now.value)
	}
	if !ok {
		return c.loseCell(name, fmt.Sprintf("%s was %s and is now %s", subject, schema.Parse(wasText).Short(c), schema.Parse(nowText).Short(c)), false)
	}
	return cellFate{newName, values}
}

func (c *comparer) loseCell(name, text string, mayBeRenamed bool) cellFate {
	c.found = append(c.found, difference{text, c.step + ":" + name, c.dropsCell(name, c.op.name, c.op.to.Name), mayBeRenamed})
	return cellFate{}
}

// cellType is a cell's description, taken apart.
type cellType struct {
	kind string
	// key is the type of a map's keys or a set's members. Either type is nil if the kind has none.
	key, value *schema.Type
}

func parseCell(text string) cellType {
	if item, ok := strings.CutPrefix(text, "ordered list "); ok {
		return cellType{kind: "ordered list", value: schema.Parse("kv<varint, " + item + ">")}
	}
	words := schema.Split(text, " ")
	switch {
	case len(words) == 2 && words[0] == "set":
		return cellType{kind: words[0], key: schema.Parse(words[1])}
	case len(words) == 2:
		return cellType{kind: words[0], value: schema.Parse(words[1])}
	case len(words) == 3:
		return cellType{words[0], schema.Parse(words[1]), schema.Parse(words[2])}
	}
	return cellType{kind: text}
}
