package gosdk

import (
	"context"
	"io"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/runtime/exec"

	"github.com/weirstream/weir/internal/engine/bundle"
)

// stateReader serves the SDK's reads and writes from the bundle's state. It implements exec.StateReader.
type stateReader struct {
	run   *run
	cache sideCache
}

func (s *stateReader) open(pages bundle.Pages, err error) (io.ReadCloser, error) {
	if err != nil {
		return nil, s.run.fail(err)
	}
	return &pageReader{run: s.run, next: pages}, nil
}

func (s *stateReader) OpenIterable(_ context.Context, _ exec.StreamID, token []byte) (io.ReadCloser, error) {
	return s.open(s.run.bundle.State.Iterable(token))
}

func (s *stateReader) OpenIterableSideInput(_ context.Context, _ exec.StreamID, id string, w []byte) (io.ReadCloser, error) {
	return s.open(s.run.bundle.State.Side(id, w, nil))
}

func (s *stateReader) OpenMultiMapSideInput(_ context.Context, _ exec.StreamID, id string, key, w []byte) (io.ReadCloser, error) {
	return s.open(s.run.bundle.State.Side(id, w, key))
}

func (s *stateReader) GetSideInputCache() exec.SideCache { return &s.cache }

// pageReader reads what the runner serves a page at a time.
type pageReader struct {
	run  *run
	next bundle.Pages // nil after the last page
	page []byte
}

// fill returns io.EOF unless there is more to read in page.
func (r *pageReader) fill() error {
	for len(r.page) == 0 {
		if r.next == nil {
			return io.EOF
		}
		err := r.run.ctx.Err()
		if err == nil {
			r.page, err = r.next()
		}
		if err != nil {
			return r.run.fail(err)
		} else if r.page == nil {
			r.next = nil
		}
	}
	return nil
}

func (r *pageReader) Read(into []byte) (int, error) {
	if len(into) == 0 {
		return 0, nil
	}
	if err := r.fill(); err != nil {
		return 0, err
	}
	n := copy(into, r.page)
	r.page = r.page[n:]
	return n, nil
}

func (*pageReader) Close() error { return nil }
