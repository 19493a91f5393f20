package plan

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	pipepb "github.com/apache/beam/sdks/v2/go/pkg/beam/model/pipeline_v1"
	"google.golang.org/protobuf/proto"
)

// Node is one of the user's steps, for people who watch the pipeline. Fusion and expansion do not show.
type Node struct {
	// Index is the node's place in Plan.Graph.
	Index int
	// Step is the name in metrics and errors. Name leaves out a Go function that is alone in its scope.
	Step, Name string
	Kind       string
	// Inputs has those of a Flatten in the operator's order, and Sides those of the views.
	Inputs, Sides []*Node
	// Taps name the counts of elements that add up to the step's input or, if it has none, its output.
	Taps []string
	// Twins has the steps that do this one's work for resumed elements.
	Twins []string
	// Op is the operator whose output watermark is the step's.
	Op *Op
	// Meeting is the Flatten or the shuffle at which the step waits for several inputs or slots, or nil.
	Meeting *Op
}

// Tap names the count of the stream's elements.
func (s *Stream) Tap() string { return "stream " + s.Producer }

var kinds = map[string]string{
	urnImpulse: "impulse", urnTestStream: "test stream", urnFlatten: "flatten", urnWindowInto: "window", urnGroupByKey: "group", urnCombine: "combine",
	urnReshuffle: "reshuffle", urnRedistribute: "reshuffle", urnRedistributeByKey: "reshuffle",
}

// addNode follows the planning of s.
func (b *builder) addNode(s step) {
	n := &Node{Step: s.name, Name: s.name, Kind: kinds[s.urn()], Op: b.lastOp, Meeting: b.meeting}
	var payload pipepb.ParDoPayload
	if s.urn() == urnParDo {
		_ = proto.Unmarshal(s.GetSpec().GetPayload(), &payload) // It has been planned.
	}
	_, isSource := b.natives[s.id].(*Source)
	switch {
	case isSource:
		n.Kind = "source"
	case b.natives[s.id] != nil:
		n.Kind = "sink"
	case payload.GetRestrictionCoderId() != "":
		n.Kind = "splittable"
	case len(payload.GetStateSpecs())+len(payload.GetTimerFamilySpecs()) > 0:
		n.Kind = "stateful"
	case n.Kind == "":
		n.Kind = "step"
	}
	for _, local := range slices.Sorted(maps.Keys(s.GetInputs())) {
		in := b.collections[s.GetInputs()[local]]
		switch {
		case isSource:
			b.plan.Graph = slices.DeleteFunc(b.plan.Graph, func(other *Node) bool { return other == in.node })
		case payload.GetSideInputs()[local] != nil:
			n.Sides = append(n.Sides, in.node)
		default:
			n.Inputs, n.Taps = append(n.Inputs, in.node), append(n.Taps, in.tapped())
		}
	}
	for _, id := range s.outputs() {
		b.collections[id].node = n
		if len(n.Inputs) == 0 {
			n.Taps = append(n.Taps, b.collections[id].tapped())
		}
	}
	if n.Op == nil { // It took no operator, and no place in one.
		n.Op = n.Inputs[0].Op
	}
	b.plan.Graph, b.lastOp, b.meeting = append(b.plan.Graph, n), nil, nil
	if !b.portable || IsGo(b.components.GetEnvironments()[s.GetEnvironmentId()]) {
		b.goNodes = append(b.goNodes, n)
	}
}

// tapped has the collection's elements counted, and returns the name of that count.
func (c *collection) tapped() string {
	if c.stream != nil {
		return c.stream.Tap()
	}
	spec := c.stage.Spec.(*Stage)
	if _, decodes := c.stage.Inputs[0].From.Spec.(*TestStream); decodes && len(spec.Descriptor.GetTransforms()[c.step].GetOutputs()) == 0 {
		return c.stage.Inputs[0].Tap()
	}
	spec.Tapped[c.id] = true
	return c.id
}

// finishGraph leaves out each Flatten that nothing reads, as a composer makes for failures that are
// not wanted, and numbers and names the rest.
// In Go a step is named by its scope, to which the SDK adds the function.
func (b *builder) finishGraph() {
	b.foldTwins()
	read := map[*Node]bool{}
	for _, n := range slices.Backward(b.plan.Graph) {
		for _, in := range slices.Concat(n.Inputs, n.Sides) {
			read[in] = read[in] || read[n] || n.Kind != "flatten"
		}
	}
	b.plan.Graph = slices.DeleteFunc(b.plan.Graph, func(n *Node) bool { return n.Kind == "flatten" && !read[n] })

	members := map[string]int{}
	for _, n := range b.plan.Graph {
		for name := n.Step; name != ""; name = ScopeOf(name) {
			members[name]++
		}
	}
	for _, n := range b.goNodes {
		if scope := ScopeOf(n.Step); scope != "" && members[scope] == 1 {
			n.Name = scope
		}
	}
	b.foldFailureWindows()
	for i, n := range b.plan.Graph {
		n.Index = i
	}
}

var failureWindow = regexp.MustCompile(`(^|/)weir\.Failures[^/]*/WindowInto[^/]*$`)

// foldFailureWindows leaves out the steps that put each step's failures in the global window. They would be half of the graph.
func (b *builder) foldFailureWindows() {
	standsFor := map[*Node]*Node{}
	for _, n := range b.plan.Graph {
		if n.Kind == "window" && failureWindow.MatchString(n.Step) {
			standsFor[n] = n.Inputs[0]
		}
	}
	b.fold(func(n *Node) bool { return standsFor[n] != nil }, standsFor)
}

// fold takes nodes out of the graph. What has read one of them reads the node that stands for it.
func (b *builder) fold(goes func(*Node) bool, standsFor map[*Node]*Node) {
	b.plan.Graph = slices.DeleteFunc(b.plan.Graph, goes)
	for _, n := range b.plan.Graph {
		for _, inputs := range [][]*Node{n.Inputs, n.Sides} {
			for i := range inputs {
				for standsFor[inputs[i]] != nil {
					inputs[i] = standsFor[inputs[i]]
				}
			}
		}
	}
}

// ScopeOf returns the name of the scope that a step is in.
func ScopeOf(name string) string { return name[:max(strings.LastIndexByte(name, '/'), 0)] }
