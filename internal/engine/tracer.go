package engine

import (
	"github.com/weirstream/weir/internal/model/element"
	"github.com/weirstream/weir/internal/model/watermark"
	"github.com/weirstream/weir/internal/model/window"
	"github.com/weirstream/weir/internal/wire"
)

// A pane replaces, in a side input, what its group's earlier panes gave. User code may drop or change the
// key on the way, so the engine follows the elements itself: a tracer stands before each operator from
// the grouping to the broadcast, and hands a tag on beside each element. No other link pays for this.

// tagSource returns the tag of an element that its operator is emitting.
type tagSource func(elem []byte) (wire.PaneTag, error)

// tracer takes the inputs of one operator, and tells a carrier their tags.
type tracer struct {
	to *node
	// sources has one for each input. It is nil if that comes from no grouping.
	sources []tagSource
	carrier carrier
}

// carrier takes tags through one kind of operator.
type carrier interface {
	// pass gives the operator an element of its i-th input.
	pass(i int, elem []byte, tag wire.PaneTag) error
	// tagOf is a tagSource.
	tagOf(elem []byte) (wire.PaneTag, error)
}

func (t *tracer) receive(i int, elem []byte) (err error) {
	var tag wire.PaneTag
	if source := t.sources[i]; source != nil {
		if tag, err = source(elem); err != nil {
			return err
		}
	}
	return t.carrier.pass(i, elem, tag)
}

// advance is never called: a tracer is on the links of the graph, and not among its nodes.
func (*tracer) advance(watermark.Mark) (window.Time, error) { return watermark.NoHold, nil }

// tagBroadcast has the elements of a side input sent with their tags.
func tagBroadcast(n *node) {
	t := &tracer{to: n, sources: []tagSource{traceUpTo(n.feeders[0].node)}, carrier: &tagWriter{to: n}}
	t.takeInputs()
}

// traceUpTo returns the tags of what a node emits, or nil if none can be known.
func traceUpTo(n *node) tagSource {
	if op, ok := n.operator.(*grouping); ok {
		return op.tagOf
	}
	if t := tracerOf(n); t != nil {
		return t.carrier.tagOf
	}
	feeders, carry := n.feeders, carrierFor(n)
	if carry == nil {
		return nil
	}
	if _, waits := n.operator.(*sideInputs); waits {
		feeders = feeders[:1]
	}
	t, known := &tracer{to: n}, false
	for _, from := range feeders {
		source := traceUpTo(from.node)
		t.sources, known = append(t.sources, source), known || source != nil
	}
	if !known {
		return nil
	}
	t.carrier = carry()
	t.takeInputs()
	return t.carrier.tagOf
}

// carrierFor returns how to make a node's carrier. A splittable DoFn has none: its restrictions go to any slot.
func carrierFor(n *node) func() carrier {
	switch op := n.operator.(type) {
	case *flatten:
		return func() carrier { return &relay{to: n} }
	case *sideInputs:
		return op.carryTags
	case *shuffle:
		return func() carrier { return newLoopback(op) }
	case *stage:
		return func() carrier { return newBundleTags(op) }
	case *pausing:
		return func() carrier { return newBundleTags(op.stage) }
	case *stateful:
		return func() carrier { return newBundleTags(op.stage) }
	}
	return nil
}

// takeInputs puts the tracer on the links into its operator.
func (t *tracer) takeInputs() {
	in := &node{Op: t.to.Op, slot: t.to.slot, operator: t}
	for _, from := range t.to.feeders {
		for _, links := range from.node.consumers {
			for i, l := range links {
				if l.node == t.to && l.input < len(t.sources) {
					links[i].node = in
				}
			}
		}
	}
}

// tracerOf finds the tracer that another side input has put before a node.
func tracerOf(n *node) *tracer {
	for _, from := range n.feeders {
		for _, links := range from.node.consumers {
			for _, l := range links {
				if t, ok := l.node.operator.(*tracer); ok && t.to == n {
					return t
				}
			}
		}
	}
	return nil
}

// tagOf names the group of a pane, unless that is its only one.
func (op *grouping) tagOf(elem []byte) (wire.PaneTag, error) {
	var e element.Windowed
	key, _, err := splitKey(op.Outputs[0], elem, &e)
	if err != nil || e.Pane.First && e.Pane.Last {
		return wire.PaneTag{}, err
	}
	return wire.PaneTag{Group: wire.DigestOf(op.keyOf(key, e.Windows[0])), Index: e.Pane.Index}, nil
}
