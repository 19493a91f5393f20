package plan

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/weirstream/weir/internal/compose/resume"
	"github.com/weirstream/weir/internal/kafka/spec"
)

// Entrance stands in for the composer's read of the orders for one place at which elements are resumed.
// It is no operator: all routes are outputs of one [Source], which reads the application's resume topic.
type Entrance struct {
	Name    string
	Entries []resume.Entry
}

// Kind implements Spec.
func (*Entrance) Kind() string { return "entry for resumed elements" }

const (
	// ResumeStep is the name under which that source's position is stored.
	ResumeStep = resume.ReadStep
	// UnboundResumeTopic is its topic until [Plan.ResumeFrom] has named the application's.
	UnboundResumeTopic = "weir-resume"
)

// Resumes returns the operator that reads the resume topic, and its spec. They are nil if no step is resumable.
func (p *Plan) Resumes() (*Op, *Source) {
	for _, op := range p.Ops {
		if source, ok := op.Spec.(*Source); ok && source.Resumes {
			return op, source
		}
	}
	return nil, nil
}

// ResumeFrom names the resume topic. It must come before the plan is used.
func (p *Plan) ResumeFrom(topic string) {
	if _, source := p.Resumes(); source != nil {
		source.Topic = topic
	}
}

func (b *builder) addRoute(route *Entrance, out *collection) error {
	op, source := b.plan.Resumes()
	if op == nil {
		source = &Source{Read: spec.Read{Topic: UnboundResumeTopic, Resumes: true}}
		op = b.addOp(ResumeStep, ResumeStep, source)
		op.Resumed = true
	}
	if slices.Contains(source.Routes, route.Name) {
		return fmt.Errorf("two resumable steps are named %q, and a dead letter could not say which has failed; give each its own name or scope, or merge their chains before one such step", route.Name)
	}
	source.Routes, source.Catalog = append(source.Routes, route.Name), append(source.Catalog, route.Entries...)
	b.lastOp = op
	out.becomes(op.addOutput(ResumeStep+":"+route.Name, out.Encoding))
	return nil
}

// isResumed takes the input of an inline stage too, which comes from no operator.
func isResumed(s *Stream) bool { return s.From != nil && s.From.Resumed }

// Rejoins reports whether the operator is a Flatten of resumed elements and others.
func (op *Op) Rejoins() bool { return !op.Resumed && slices.ContainsFunc(op.Inputs, isResumed) }

// twinScope matches a [resume.TwinScope] in a step's name. Beam numbers those that would have the same name.
var twinScope = regexp.MustCompile("/" + regexp.QuoteMeta(resume.TwinScope) + `('\d+)?/`)

// foldTwins takes the twins out of the graph, and has each count for the step that it repeats.
func (b *builder) foldTwins() {
	isTwin := func(n *Node) bool { return twinScope.MatchString(n.Step) || n.Op.Resumed }
	standsFor := map[*Node]*Node{}
	for _, n := range b.plan.Graph {
		at := twinScope.FindStringIndex(n.Step)
		if at == nil {
			if n.Op.Resumed { // It gives a twin's failures the windows of the others.
				standsFor[n] = n.Inputs[0]
			}
			continue
		}
		scope, own := n.Step[:at[0]+1], n.Step[at[1]:]
		step := b.plan.Graph[slices.IndexFunc(b.plan.Graph, func(m *Node) bool {
			return strings.HasPrefix(m.Step, scope) && m.Kind == "step" && !isTwin(m)
		})]
		standsFor[n], step.Twins = step, append(step.Twins, n.Step)
		if n.Kind == "flatten" && n.Op.Rejoins() {
			standsFor[n] = n.Inputs[0]
		} else if strings.HasPrefix(own, "weir.") && !strings.HasPrefix(own, "weir.resumeFn") {
			step.Taps = append(step.Taps, n.Taps...)
		}
	}
	b.fold(isTwin, standsFor)
}
