package plan

import (
	"cmp"
	"fmt"
	"strings"

	pipepb "github.com/apache/beam/sdks/v2/go/pkg/beam/model/pipeline_v1"
)

// Beam's coders leave out some of what it takes to read stored values without the program: a struct's unexported
// fields, and all that is within plain bytes. A manifest has that in exact descriptions, beside Beam's.

// Types is what the SDK knows of the program's types.
type Types struct {
	// Exact has the exact descriptions of coders, by their payloads. Beam's descriptions would not tell some apart.
	Exact map[string]string
	// Names has the Go names of structs, by either description.
	Names map[string]string
}

// DescribeTypes gives the plan's manifest exact descriptions, with which stored values can be converted.
func (p *Plan) DescribeTypes(types Types) error {
	b := &builder{components: &pipepb.Components{Coders: p.coders}, exact: types.Exact}
	p.TypeNames = types.Names
	for _, op := range p.Ops {
		for _, out := range op.Outputs {
			var err error
			if out.exact, err = b.signature(out.coderID, 0); err != nil {
				return err
			}
		}
		if stage, ok := op.Spec.(*Stage); ok && stage.Keyed != nil {
			op.exactCells = map[string]string{}
			for id, spec := range stage.Keyed.states {
				exact, err := b.describeState(spec)
				if err != nil {
					return err
				}
				if exact != stage.Keyed.signatures["state "+id] {
					op.exactCells["state "+id] = exact
				}
			}
		}
	}
	for _, op := range p.Ops {
		if opaque, contents := op.contents(); contents != "" {
			p.open(op, opaque, contents)
		}
	}
	return nil
}

// contents describes what an operator's values have within, and gives Beam's description of those.
func (op *Op) contents() (opaque, contents string) {
	part := func(name string) string { return cmp.Or(op.layout[name], "none") }
	switch {
	case op.union != nil:
		return "kv<varintz<int>, bytes>", "union<" + strings.Join(op.union, ", ") + ">"
	case op.layout["accumulator"] != "":
		_, partial, _ := strings.Cut(strings.TrimSuffix(op.Inputs[0].signature, ">"), ", ")
		return partial, fmt.Sprintf("shares<%s, %s>", part("origin"), part("accumulator"))
	case op.layout != nil:
		return "bytes", fmt.Sprintf("envelope<%s, %s, %s, %s, %s>", part("origin"), part("element"), part("right origin"), part("right element"), part("row"))
	}
	return "", ""
}

// open describes the contents in all the streams that bring an operator its values, or take them from a grouping.
func (p *Plan) open(op *Op, opaque, contents string) {
	replace := func(s *Stream) {
		if i := strings.LastIndex(s.exact, opaque); i >= 0 {
			s.exact = s.exact[:i] + contents + s.exact[i+len(opaque):]
		}
	}
	for before := []*Stream{op.Inputs[0]}; len(before) > 0; before = before[1:] {
		if from := before[0].From; forwards(from) && before[0].Sole {
			replace(before[0])
			before = append(before, from.Inputs...)
		}
	}
	if _, groups := op.Spec.(*GroupByKey); !groups {
		return
	}
	groups := map[*Stream]bool{op.Outputs[0]: true}
	for _, later := range p.Ops {
		if forwards(later) && groups[later.Inputs[0]] {
			groups[later.Outputs[0]] = true
		}
	}
	for s := range groups {
		replace(s)
	}
}

// forwards reports whether an operator's output is the elements of its first input, as they are.
func forwards(op *Op) bool {
	switch op.Spec.(type) {
	case *Shuffle, *Flatten, *SideInputs:
		return len(op.Inputs) > 0
	}
	return false
}
