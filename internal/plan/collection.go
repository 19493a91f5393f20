package plan

import (
	"fmt"

	pipepb "github.com/apache/beam/sdks/v2/go/pkg/beam/model/pipeline_v1"
	"google.golang.org/protobuf/proto"
)

// collection is a PCollection while the plan is being built.
type collection struct {
	id string
	Encoding
	// stream is nil while the collection exists only inside its stage.
	stream *Stream
	stage  *Op
	step   string // that produces it, within the stage
	local  string // its name among that step's outputs
	// expand is the Go SDK's step that splits a group of a CoGroupByKey into its
	// inputs' values. Its result has no encoding, so every consumer runs its own copy.
	expand *step
	// inPanes is set if the elements come from a GroupByKey, and have not been windowed anew.
	inPanes bool
	keys    paneKeys
	// oneKey is set if the elements are pairs that all have the same key.
	oneKey bool
	// environment is one that knows the collection's coder.
	environment string
	node        *Node // that produces it, unless it exists only in the plan
}

func (b *builder) declare(id string) (*collection, error) {
	col, ok := b.components.GetPcollections()[id]
	if !ok {
		return nil, fmt.Errorf("the pipeline has no collection %q", id)
	}
	encoding, err := b.encoding(col)
	if err != nil {
		return nil, err
	}
	b.plan.Unbounded = b.plan.Unbounded || col.GetIsBounded() == pipepb.IsBounded_UNBOUNDED
	b.collections[id] = &collection{id: id, Encoding: encoding}
	return b.collections[id], nil
}

// derive declares a collection that exists only in the plan, windowed like another.
func (b *builder) derive(id, coderID string, like *collection) (*collection, error) {
	col := proto.CloneOf(b.components.Pcollections[like.id])
	col.UniqueName, col.CoderId = id, coderID
	b.components.Pcollections[id] = col
	derived, err := b.declare(id)
	if err == nil {
		derived.environment = like.environment
	}
	return derived, err
}

// becomes makes the collection another name for a stream, whose encoding it then has.
func (c *collection) becomes(s *Stream) { c.stream, c.Encoding = s, s.Encoding }
