package stored

import (
	"bytes"
	"cmp"

	"github.com/weirstream/weir/internal/wire"
)

// Keep stores one element as a run of its own, and returns the run's id.
func (s *Bags) Keep(elem []byte) (id uint64) {
	id = s.ids.Next()
	s.state.Insert(chunkKey(wire.Run{ID: id}, 0), bytes.Clone(elem))
	return id
}

// Kept returns an element that Keep has stored. It must not be changed.
func (s *Bags) Kept(id uint64) ([]byte, error) {
	elem := s.state.Peek(chunkKey(wire.Run{ID: id}, 0))
	if elem == nil {
		return nil, cmp.Or(s.state.Err(), errMissingChunk)
	}
	return elem, nil
}

// Forget deletes an element that Keep has stored.
func (s *Bags) Forget(id uint64) { s.state.Delete(chunkKey(wire.Run{ID: id}, 0)) }
