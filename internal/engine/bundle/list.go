package bundle

import (
	"github.com/weirstream/weir/internal/model/element"
	"github.com/weirstream/weir/internal/wire"
)

// SortKey names an entry of an ordered list, by bytes that sort as the keys do.
func SortKey(n int64) []byte { return wire.SortKey(n).Append(nil) }

// Insert adds one item, which starts with its sort key, to the ordered list c.
func Insert(cells Cells, c Cell, item []byte) error {
	n, _, err := element.CutVarint(item)
	if err != nil {
		return err
	}
	c.Entry = SortKey(n)
	return cells.Append(c, item)
}
