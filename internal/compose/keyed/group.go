package keyed

import (
	"fmt"
	"iter"

	"github.com/weirstream/weir/internal/compose/codec"
	"github.com/weirstream/weir/internal/compose/failure"
)

// Groups collects by their keys the elements that are resumed at a join together. Each key's travel as one
// [Element] of the side [Group], so that no span can close between them.
type Groups struct {
	keys    []string
	encoded map[string][]byte
}

// Add takes an encoded element and its event time.
func (g *Groups) Add(key []byte, at Time, element []byte) error {
	group, known := g.encoded[string(key)]
	if size := len(group) + len(element); size > codec.MostBytes {
		return failure.Unencodable(fmt.Sprintf("the elements that are resumed with its key take %d bytes, and the limit is %d", size, codec.MostBytes))
	}
	if g.encoded == nil {
		g.encoded = map[string][]byte{}
	}
	if !known {
		g.keys, group = append(g.keys, string(key)), Element{Side: Group}.Append(nil)
	}
	g.encoded[string(key)] = codec.AppendField(group, append(codec.AppendOrdered(nil, at), element...))
	return nil
}

// All returns each key with its encoded group.
func (g *Groups) All() iter.Seq2[[]byte, []byte] {
	return func(yield func(key, group []byte) bool) {
		for _, key := range g.keys {
			if !yield([]byte(key), g.encoded[key]) {
				return
			}
		}
	}
}

// takeGroup joins elements however late they are, with each other and with what is stored. The key's alarm then closes their spans.
func (j *Join) takeGroup(t *Turn, group Element) error {
	var late [][]byte
	for members := (codec.Reader{Rest: group.Value}); len(members.Rest) > 0; {
		r := codec.Reader{Rest: members.Field()}
		at, e := Time(r.Ordered()), ReadElement(&r)
		if r.Err != nil || e.Side > Right {
			return codec.ErrDamaged
		}
		key, err := j.meet(t, at, e)
		if err != nil {
			return err
		}
		if t.late(at, j.Lateness) != nil && !j.judgesLate(e.Side) {
			late = append(late, key)
		}
	}
	for _, key := range late {
		if e, fared := readWaiting(&t.State, t.State.Get(key)); fared == single {
			t.State.Delete(key)
			t.Effects.Reject(timeOf(waiting[e.Side], key), e, unmatched(
				"the element was resumed too late and has found no partner; the join cannot tell whether it had one, since the other side's unmatched elements do not fail"))
		}
	}
	return nil
}

// judgesLate reports whether a late element with no partner may have the usual fate of its side. It may if
// that is a failure. It may also be kept as unmatched, if a partner would have been a letter to resume with it.
func (j *Join) judgesLate(side Side) bool {
	return j.Unmatched[side] == Failed || j.Unmatched[side] == Kept && j.Unmatched[1-side] == Failed
}
