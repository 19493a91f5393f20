package plan

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"

	pipepb "github.com/apache/beam/sdks/v2/go/pkg/beam/model/pipeline_v1"
)

// Notes is what Beam's pipeline does not say of a composer's step with state, or of a CoGroupByKey.
type Notes struct {
	// Layout describes, by the names of its parts, what the step has encoded within the bytes that are stored.
	Layout map[string]string
	// LooksUp is set if the input is a Flatten of a stream and a table's rows, and Broadcast if every slot is to have all those.
	LooksUp, Broadcast bool
	// Union describes the values of each of a CoGroupByKey's inputs, which its grouping has as bytes.
	Union []string
}

const notesAnnotation = "weir:state:v1"

// Annotate gives a transform the notes, for Build to find.
func (n Notes) Annotate(parDo *pipepb.PTransform) error { return annotate(parDo, notesAnnotation, n) }

func annotate[T Notes | Outage](parDo *pipepb.PTransform, name string, value T) (err error) {
	if parDo.Annotations == nil {
		parDo.Annotations = map[string][]byte{}
	}
	parDo.Annotations[name], err = json.Marshal(value)
	return err
}

// numbered finds what Beam appends to a name that is taken.
var numbered = regexp.MustCompile(`'\d+/`)

func (b *builder) notesOf(s step) (notes Notes, err error) {
	if annotation, ok := s.GetAnnotations()[notesAnnotation]; ok && !b.portable {
		if err := json.Unmarshal(annotation, &notes); err != nil {
			return notes, fmt.Errorf("reading the description of its state: %w", err)
		}
		if notes.Layout != nil && numbered.MatchString(s.name) {
			return notes, errors.New("it has state, and shares its name or its scope's with another; Beam numbers those by their order " +
				"in the program, so a change of that would give it the other's state. Give it a name of its own")
		}
	}
	return notes, nil
}

// Signature describes one of some coders, as a manifest does.
func Signature(coders map[string]*pipepb.Coder, id string) (string, error) {
	return (&builder{components: &pipepb.Components{Coders: coders}}).signature(id, 0)
}

// addLookup makes whatever feeds a lookup's stream wait for its table. meeting is the Flatten of the two.
//
// The sources wait, so the step has to park only the elements that were on their way when an upgrade added it.
func (b *builder) addLookup(s step, meeting *Op, spec *Stage, broadcast bool) error {
	var table *Op
	if _, ok := meeting.Spec.(*Flatten); ok && len(meeting.Inputs) == 2 && spec.Keyed != nil {
		table = rootsOf(meeting.Inputs[1].From)[0]
	}
	if !isTable(table) {
		return errors.New("it looks rows up, and its input is not a stream and a table")
	}
	source := table.Spec.(*Source)
	source.lookups, spec.Keyed.Table = append(source.lookups, fmt.Sprintf("%q", ScopeOf(s.name))), table
	for _, root := range rootsOf(meeting.Inputs[0].From) {
		if _, scripted := root.Spec.(*TestStream); scripted {
			return errors.New("a TestStream cannot wait for a table to be loaded; test the pipeline with weirtest.NewDriver")
		}
		if !isTable(root) && !slices.Contains(root.Awaits, table) {
			root.Awaits = append(root.Awaits, table)
		}
	}
	if broadcast {
		meeting.Inputs[1] = b.shuffle(s.name+" (broadcast)", s.name, meeting.Inputs[1], Replicate)
		b.plan.Ops = append(slices.DeleteFunc(b.plan.Ops, func(op *Op) bool { return op == meeting }), meeting)
	}
	return nil
}

func isTable(op *Op) bool {
	if op == nil {
		return false
	}
	source, ok := op.Spec.(*Source)
	return ok && source.Table
}

// rootsOf returns the operators without an input from which an operator is reached.
func rootsOf(op *Op) (roots []*Op) {
	reached := []*Op{op}
	for i := 0; i < len(reached); i++ {
		if len(reached[i].Inputs) == 0 {
			roots = append(roots, reached[i])
		}
		for _, in := range reached[i].Inputs {
			if !slices.Contains(reached, in.From) {
				reached = append(reached, in.From)
			}
		}
	}
	return roots
}
