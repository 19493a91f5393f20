package gosdk

import (
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/coder"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/typex"

	composecodec "github.com/weirstream/weir/internal/compose/codec"
	"github.com/weirstream/weir/internal/model/element"
	"github.com/weirstream/weir/internal/wire"
)

// plainRow stands in for the SDK's coder of a struct of plain fields. What it declines goes to that.
type plainRow struct {
	row *composecodec.Row
	// prefixed is set if the length comes first, as it does wherever the engine gets a row.
	prefixed bool
	body     []byte
}

// newPlainRow returns nil for any other coder.
func newPlainRow(c *coder.Coder) *plainRow {
	p := &plainRow{prefixed: c.Kind == coder.LP}
	if p.prefixed {
		c = c.Components[0]
	}
	if c.Kind != coder.Row {
		return nil
	}
	if p.row = composecodec.NewRow(c.T.Type()); p.row == nil {
		return nil
	}
	return p
}

func (p *plainRow) append(dst []byte, v typex.T) ([]byte, bool) {
	if !p.prefixed {
		return p.row.Append(dst, v)
	}
	body, ok := p.row.Append(p.body, v)
	if p.body = reuse(body); !ok {
		return dst, false
	}
	return wire.AppendBytes(dst, body), true
}

func (p *plainRow) read(src []byte) (v typex.T, rest []byte, ok bool) {
	if !p.prefixed {
		return p.row.Read(src)
	}
	body, rest, err := element.CutPrefixed(src)
	v, left, ok := p.row.Read(body)
	return v, rest, ok && err == nil && len(left) == 0
}
