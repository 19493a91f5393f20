package gosdk

import (
	"context"
	"io"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/runtime/exec"

	"github.com/weirstream/weir/internal/engine/bundle"
)

// stateWriter turns the SDK's writes into changes. To clear, the SDK writes nothing once.
type stateWriter struct {
	run    *run
	change func(data []byte) error
}

func (w stateWriter) Write(data []byte) (int, error) {
	if err := w.change(data); err != nil {
		return 0, w.run.fail(err)
	}
	return len(data), nil
}

func (s *stateReader) appender(c bundle.Cell) (io.Writer, error) {
	return stateWriter{s.run, func(data []byte) error { return s.run.bundle.Cells.Append(c, data) }}, nil
}

func (s *stateReader) clearer(c bundle.Cell) (io.Writer, error) {
	return stateWriter{s.run, func([]byte) error { return s.run.bundle.Cells.Clear(c) }}, nil
}

func (s *stateReader) rangeClearer(c bundle.Cell, lo, hi []byte) (io.Writer, error) {
	return stateWriter{s.run, func([]byte) error { return s.run.bundle.Cells.ClearRange(c, lo, hi) }}, nil
}

func cell(id string, key, w, entry []byte) bundle.Cell {
	return bundle.Cell{ID: id, Key: key, Window: w, Entry: entry}
}

func (s *stateReader) OpenBagUserStateReader(_ context.Context, _ exec.StreamID, id string, key, w []byte) (io.ReadCloser, error) {
	return s.open(s.run.bundle.Cells.Read(cell(id, key, w, nil)))
}

func (s *stateReader) OpenBagUserStateAppender(_ context.Context, _ exec.StreamID, id string, key, w []byte) (io.Writer, error) {
	return s.appender(cell(id, key, w, nil))
}

func (s *stateReader) OpenBagUserStateClearer(_ context.Context, _ exec.StreamID, id string, key, w []byte) (io.Writer, error) {
	return s.clearer(cell(id, key, w, nil))
}

func (s *stateReader) OpenMultimapUserStateReader(_ context.Context, _ exec.StreamID, id string, key, w, entry []byte) (io.ReadCloser, error) {
	return s.open(s.run.bundle.Cells.Read(cell(id, key, w, entry)))
}

func (s *stateReader) OpenMultimapUserStateAppender(_ context.Context, _ exec.StreamID, id string, key, w, entry []byte) (io.Writer, error) {
	return s.appender(cell(id, key, w, entry))
}

func (s *stateReader) OpenMultimapUserStateClearer(_ context.Context, _ exec.StreamID, id string, key, w, entry []byte) (io.Writer, error) {
	return s.clearer(cell(id, key, w, entry))
}

func (s *stateReader) OpenMultimapKeysUserStateReader(_ context.Context, _ exec.StreamID, id string, key, w []byte) (io.ReadCloser, error) {
	return s.open(s.run.bundle.Cells.Entries(cell(id, key, w, nil)))
}

func (s *stateReader) OpenMultimapKeysUserStateClearer(_ context.Context, _ exec.StreamID, id string, key, w []byte) (io.Writer, error) {
	return s.rangeClearer(cell(id, key, w, nil), nil, nil)
}

func (s *stateReader) OpenOrderedListUserStateReader(_ context.Context, _ exec.StreamID, id string, key, w []byte, start, end int64) (io.ReadCloser, error) {
	return s.open(s.run.bundle.Cells.ReadRange(cell(id, key, w, nil), bundle.SortKey(start), bundle.SortKey(end)))
}

func (s *stateReader) OpenOrderedListUserStateClearer(_ context.Context, _ exec.StreamID, id string, key, w []byte, start, end int64) (io.Writer, error) {
	return s.rangeClearer(cell(id, key, w, nil), bundle.SortKey(start), bundle.SortKey(end))
}

// The SDK writes each value of an ordered list in one call, after its sort key.
func (s *stateReader) OpenOrderedListUserStateAppender(_ context.Context, _ exec.StreamID, id string, key, w []byte) (io.Writer, error) {
	return stateWriter{s.run, func(item []byte) error { return bundle.Insert(s.run.bundle.Cells, cell(id, key, w, nil), item) }}, nil
}
