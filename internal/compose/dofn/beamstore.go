package dofn

import "github.com/apache/beam/sdks/v2/go/pkg/beam/core/state"

// beamStore is the tree.Store of the key in progress.
type beamStore struct {
	fn       *Stateful
	provider state.Provider
}

func (s *beamStore) Head() ([]byte, error) {
	if s.fn.engine != nil {
		return s.fn.engine.Head(s.fn.calls.key)
	}
	head, _, err := s.fn.Head.Read(s.provider)
	return head, err
}

func (s *beamStore) SetHead(head []byte) error {
	switch {
	case s.fn.engine != nil:
		return s.fn.engine.SetHead(s.fn.calls.key, head)
	case head == nil:
		return s.fn.Head.Clear(s.provider)
	}
	return s.fn.Head.Write(s.provider, head)
}

func (s *beamStore) Page(id uint64) ([]byte, error) {
	page, _, err := s.fn.Pages.Get(s.provider, int64(id))
	return page, err
}

func (s *beamStore) SetPage(id uint64, page []byte) error {
	if page == nil {
		return s.fn.Pages.Remove(s.provider, int64(id))
	}
	return s.fn.Pages.Put(s.provider, int64(id), page)
}
