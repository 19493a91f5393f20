package sdk

import (
	"context"
	"io"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/runtime/exec"

	"github.com/weirstream/weir/internal/bundle"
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
	return s.open(s.run.State.Iterable(token))
}

func (s *stateReader) OpenIterableSideInput(_ context.Context, _ exec.StreamID, id string, w []byte) (io.ReadCloser, error) {
	return s.open(s.run.State.Side(id, w, nil))
}

func (s *stateReader) OpenMultiMapSideInput(_ context.Context, _ exec.StreamID, id string, key, w []byte) (io.ReadCloser, error) {
	return s.open(s.run.State.Side(id, w, key))
}

func (s *stateReader) GetSideInputCache() exec.SideCache { return &s.cache }

type pageReader struct {
	run  *run
	next bundle.Pages
	page []byte
}

func (r *pageReader) Read(into []byte) (int, error) {
	if len(r.page) == 0 && len(into) > 0 {
		err := r.run.ctx.Err()
		if err == nil {
			r.page, err = r.next()
		}
		switch {
		case err != nil:
			return 0, r.run.fail(err)
		case r.page == nil:
			return 0, io.EOF
		}
	}
	n := copy(into, r.page)
	r.page = r.page[n:]
	return n, nil
}

func (*pageReader) Close() error { return nil }
