package bundle

import (
	"encoding/binary"

	"github.com/weirstream/weir/internal/model/element"
)

// SortKey names an entry of an ordered list, by bytes that sort as the keys do.
func SortKey(n int64) []byte { return binary.BigEndian.AppendUint64(nil, uint64(n)^1<<63) }

// Insert adds one item, which starts with its sort key, to the ordered list c.
func Insert(cells Cells, c Cell, item []byte) error {
	n, size := binary.Uvarint(item)
	if size <= 0 {
		return element.ErrMalformed
	}
	c.Entry = SortKey(int64(n))
	return cells.Append(c, item)
}
