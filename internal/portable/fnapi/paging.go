package fnapi

import (
	"encoding/binary"
	"errors"

	fnpb "github.com/apache/beam/sdks/v2/go/pkg/beam/model/fnexecution_v1"
	"google.golang.org/protobuf/proto"

	"github.com/weirstream/weir/internal/engine/bundle"
)

const (
	pageSize = 1 << 20
	// mostCursors bounds what unfinished reads keep in memory.
	mostCursors = 32
)

// cursor is a read that the SDK will probably continue.
//
// A continuation token is only the number of bytes that came before. So it outlives
// its cursor, as it must: an SDK caches tokens and may use one in any later bundle.
type cursor struct {
	pages  bundle.Pages
	offset uint64
	ahead  []byte // what follows the offset, or nil at the end
}

func cursorName(key *fnpb.StateKey) string {
	name, _ := proto.MarshalOptions{Deterministic: true}.Marshal(key) // It has just been decoded.
	return string(name)
}

func (r *run) forgetCursor(key *fnpb.StateKey) {
	if len(r.cursors) > 0 {
		delete(r.cursors, cursorName(key))
	}
}

func (r *run) page(key *fnpb.StateKey, token []byte, read func() (bundle.Pages, error)) (_ *fnpb.StateGetResponse, err error) {
	var c *cursor
	offset, size := binary.Uvarint(token)
	if size != len(token) {
		return nil, errors.New("the SDK harness sent a continuation token that Weir never gave out")
	} else if offset > 0 {
		c = r.cursors[cursorName(key)]
	}
	if c == nil || c.offset != offset {
		if c, err = seek(read, offset); err != nil {
			return nil, err
		}
	}
	page := &fnpb.StateGetResponse{}
	for c.ahead != nil && len(page.Data) < pageSize {
		page.Data, c.offset = append(page.Data, c.ahead...), c.offset+uint64(len(c.ahead))
		if c.ahead, err = c.pages(); err != nil {
			return nil, err
		}
	}
	if c.ahead != nil {
		if len(r.cursors) >= mostCursors {
			clear(r.cursors)
		}
		r.cursors[cursorName(key)], page.ContinuationToken = c, binary.AppendUvarint(nil, c.offset)
	}
	return page, nil
}

func seek(read func() (bundle.Pages, error), offset uint64) (_ *cursor, err error) {
	c := &cursor{offset: offset}
	if c.pages, err = read(); err != nil {
		return nil, err
	}
	for skip := offset; ; skip -= uint64(len(c.ahead)) {
		if c.ahead, err = c.pages(); c.ahead == nil || err != nil {
			return c, err
		}
		if skip < uint64(len(c.ahead)) {
			c.ahead = c.ahead[skip:]
			return c, nil
		}
	}
}
