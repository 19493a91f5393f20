package plan

import (
	"fmt"
	"strings"

	pipepb "github.com/apache/beam/sdks/v2/go/pkg/beam/model/pipeline_v1"

	"github.com/weirstream/weir/internal/model/element"
)

// maxCoderDepth is far beyond real coders. It stops one that contains itself.
const maxCoderDepth = 64

// maxCoderParts stops one whose parts share their own parts, and so double at every level.
const maxCoderParts = 10_000

var shapes = map[string]struct {
	shape element.Shape
	parts int
}{
	urnBytesCoder:          {element.Prefixed, 0},
	urnStringCoder:         {element.Prefixed, 0},
	urnVarintCoder:         {element.Varint, 0},
	urnBoolCoder:           {element.Bool, 0},
	urnDoubleCoder:         {element.Double, 0},
	urnKVCoder:             {element.Pair, 2},
	urnIterableCoder:       {element.Iterable, 1},
	urnNullableCoder:       {element.Nullable, 1},
	urnIntervalWindowCoder: {element.IntervalWindow, 0},
	urnGlobalWindowCoder:   {element.Empty, 0},
	urnCustomWindowCoder:   {element.Timed, 1},
}

func (b *builder) encoding(col *pipepb.PCollection) (Encoding, error) {
	var e Encoding
	var err error
	if e.coderID, e.Coder, err = b.delimit(col.GetCoderId(), 0); err != nil {
		return e, err
	}
	if e.signature, err = b.signature(col.GetCoderId(), 0); err != nil {
		return e, err
	}
	e.Windows, e.Windowing, err = b.windowing(col.GetWindowingStrategyId())
	return e, err
}

// declaredCoder is the coder that the pipeline gives a collection, without the runner's length prefixes.
func (b *builder) declaredCoder(c *collection) string {
	return b.components.Pcollections[c.id].GetCoderId()
}

func (b *builder) coder(id string, depth int) (*pipepb.Coder, error) {
	c, ok := b.components.GetCoders()[id]
	b.coderParts++
	if depth == 0 {
		b.coderParts = 0
	}
	switch {
	case !ok:
		return nil, fmt.Errorf("the pipeline has no coder %q", id)
	case b.coderParts > maxCoderParts:
		return nil, fmt.Errorf("a coder has more than %d parts", maxCoderParts)
	case depth > maxCoderDepth:
		return nil, fmt.Errorf("the coder %q is nested more than %d deep", id, maxCoderDepth)
	}
	return c, nil
}

// delimit returns a coder for the same values whose end the runner can find:
// every part that it does not know gets a length prefix.
func (b *builder) delimit(id string, depth int) (string, *element.Coder, error) {
	c, err := b.coder(id, depth)
	if err != nil {
		return "", nil, err
	}
	urn := c.GetSpec().GetUrn()
	known, ok := shapes[urn]
	switch {
	case urn == urnLengthPrefixCoder:
		return id, &element.Coder{Shape: element.Prefixed}, nil
	case !ok:
		return b.addCoder(urnLengthPrefixCoder, id), &element.Coder{Shape: element.Prefixed}, nil
	case len(c.GetComponentCoderIds()) != known.parts:
		return "", nil, fmt.Errorf("the coder %q has %d parts, and must have %d", id, len(c.GetComponentCoderIds()), known.parts)
	}
	result := &element.Coder{Shape: known.shape}
	var partIDs []string
	for _, part := range c.GetComponentCoderIds() {
		partID, partCoder, err := b.delimit(part, depth+1)
		if err != nil {
			return "", nil, err
		}
		partIDs, result.Parts = append(partIDs, partID), append(result.Parts, partCoder)
	}
	return b.addCoder(urn, partIDs...), result, nil
}

// addCoder returns the id of a standard coder, which depends on nothing but the arguments.
func (b *builder) addCoder(urn string, parts ...string) string {
	id := shortName(urn) + "(" + strings.Join(parts, ",") + ")"
	b.components.Coders[id] = &pipepb.Coder{Spec: &pipepb.FunctionSpec{Urn: urn}, ComponentCoderIds: parts}
	return id
}

func shortName(urn string) string {
	return strings.TrimSuffix(strings.TrimPrefix(urn, "beam:coder:"), ":v1")
}
