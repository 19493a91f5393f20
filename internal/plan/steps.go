package plan

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"

	pipepb "github.com/apache/beam/sdks/v2/go/pkg/beam/model/pipeline_v1"
)

// step is a transform that the planner handles as a whole: a primitive, or a composite that it knows.
type step struct {
	id, name string
	*pipepb.PTransform
	// inCombine is set for a part of a Combine that is not lifted. An SDK may make that a ParDo, which still keeps its keys.
	inCombine bool
}

func (s step) urn() string { return s.GetSpec().GetUrn() }

// inputs and outputs list collections in the order of their local names.
func (s step) inputs() []string  { return byLocalName(s.GetInputs()) }
func (s step) outputs() []string { return byLocalName(s.GetOutputs()) }

func byLocalName(collections map[string]string) []string {
	var ids []string
	for _, local := range slices.Sorted(maps.Keys(collections)) {
		ids = append(ids, collections[local])
	}
	return ids
}

// The Go SDK names the parts of an expanded CoGroupByKey after its position in the graph, which
// must not reach a stored name. If it names them otherwise, the manifest refuses the stored state.
var positionalPart = regexp.MustCompile(`(^|/)e\d+_(gbk|flatten|expand|inject\d+)$`)

var reshuffles = []string{urnReshuffle, urnRedistribute, urnRedistributeByKey}

// isEmpty reports a composite without parts, which at most hands its inputs on.
func (s step) isEmpty() bool {
	inputs := s.inputs()
	switch {
	case len(s.GetSubtransforms()) > 0:
		return false
	case s.urn() == "" || s.urn() == urnPythonComposite || s.urn() == urnPythonPickled:
		return true
	}
	return len(s.GetOutputs()) > 0 && !slices.ContainsFunc(s.outputs(), func(id string) bool { return !slices.Contains(inputs, id) })
}

// collect appends the steps under the given transforms.
func (b *builder) collect(steps []step, ids []string, seen map[string]bool) ([]step, error) {
	for _, id := range ids {
		t, ok := b.components.GetTransforms()[id]
		if !ok || seen[id] {
			return nil, fmt.Errorf("the pipeline's transform %q is missing, or is part of two composites", id)
		}
		seen[id] = true
		s := step{id: id, name: positionalPart.ReplaceAllString(cmp.Or(t.GetUniqueName(), id), "$1$2"), PTransform: t}
		switch {
		case s.isEmpty():
		case len(t.GetSubtransforms()) == 0 || slices.Contains(reshuffles, s.urn()) || s.urn() == urnCombine && b.liftable(s):
			steps = append(steps, s)
		default:
			first := len(steps)
			var err error
			if steps, err = b.collect(steps, t.GetSubtransforms(), seen); err != nil {
				return nil, err
			}
			for i := first; i < len(steps) && (s.urn() == urnCombine || s.urn() == urnCombineGrouped); i++ {
				steps[i].inCombine = true
			}
		}
	}
	return steps, nil
}

// order puts every step after those that feed it, and otherwise goes by name:
// the order of a pipeline's roots differs from process to process.
func order(steps []step) ([]step, error) {
	slices.SortFunc(steps, func(a, b step) int { return cmp.Compare(a.name, b.name) })
	producer := map[string]int{}
	for i, s := range steps {
		if i > 0 && steps[i-1].name == s.name {
			return nil, fmt.Errorf("two steps are named %q; give each its own name", s.name)
		}
		for _, out := range s.outputs() {
			producer[out] = i
		}
	}

	var ordered []step
	entered, placed := make([]bool, len(steps)), make([]bool, len(steps))
	var place func(i int) error
	place = func(i int) error {
		if placed[i] {
			return nil
		}
		if entered[i] {
			return fmt.Errorf("step %q feeds itself", steps[i].name)
		}
		entered[i] = true
		for _, in := range steps[i].inputs() {
			from, ok := producer[in]
			if !ok {
				return fmt.Errorf("step %q reads the collection %q, which no step produces", steps[i].name, in)
			}
			if err := place(from); err != nil {
				return err
			}
		}
		placed[i], ordered = true, append(ordered, steps[i])
		return nil
	}
	for i := range steps {
		if err := place(i); err != nil {
			return nil, err
		}
	}
	return ordered, nil
}
