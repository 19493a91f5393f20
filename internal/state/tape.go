package state

import (
	"errors"
	"io"
	"io/fs"
	"path/filepath"
	"strconv"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// tape is a run of bytes that grows at its end and is given up from its start. It
// is kept in numbered files of one size, and never synced: its reader has checksums.
type tape struct {
	files    *failStop
	dir      string
	fileSize int64

	open map[int64]vfs.File
	// The bytes before written are in the files, and the pending ones follow them.
	written int64
	pending []byte
}

const (
	tapeFileSize = 32 << 20
	tapeBuffer   = 256 << 10
)

var errShortTape = errors.New("a file is missing or cut short")

func (t *tape) path(n int64) string { return filepath.Join(t.dir, strconv.FormatInt(n, 10)) }

// resume opens the files that hold the bytes from start up to end, and removes any others.
func (t *tape) resume(start, end int64) error {
	t.open, t.written = map[int64]vfs.File{}, end
	names, err := t.files.List(t.dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for i := 0; i < len(names) && err == nil; i++ {
		path := filepath.Join(t.dir, names[i])
		if n, nameErr := strconv.ParseInt(names[i], 10, 64); nameErr != nil || n < start/t.fileSize || n*t.fileSize >= end {
			err = t.files.Remove(path)
		} else {
			err = t.openFile(n)
		}
	}
	return err
}

func (t *tape) openFile(n int64) error {
	file, err := t.files.OpenReadWrite(t.path(n), vfs.WriteCategoryUnspecified)
	if err == nil {
		t.open[n] = file
	}
	return err
}

func (t *tape) end() int64 { return t.written + int64(len(t.pending)) }

// flush moves the pending bytes to the files. A failure is left with the file system.
func (t *tape) flush() {
	for rest := t.pending; len(rest) > 0; {
		n, at := t.written/t.fileSize, t.written%t.fileSize
		part := rest[:min(int64(len(rest)), t.fileSize-at)]
		t.files.try(func() error { return t.writeFile(n, at, part) })
		t.written, rest = t.written+int64(len(part)), rest[len(part):]
	}
	t.pending = t.pending[:0]
}

func (t *tape) writeFile(n, at int64, part []byte) error {
	if t.open[n] == nil {
		if err := errors.Join(t.files.MkdirAll(t.dir, 0o700), t.openFile(n)); err != nil {
			return err
		}
	}
	_, err := t.open[n].WriteAt(part, at)
	return err
}

// read fills b from a position. It must not reach past the end.
func (t *tape) read(b []byte, position int64) error {
	for len(b) > 0 && position < t.written {
		file, at := t.open[position/t.fileSize], position%t.fileSize
		if file == nil {
			return &DamageError{errShortTape}
		}
		part := b[:min(int64(len(b)), t.fileSize-at, t.written-position)]
		if n, err := file.ReadAt(part, at); n < len(part) && errors.Is(err, io.EOF) {
			return &DamageError{errShortTape}
		} else if n < len(part) {
			return err
		}
		b, position = b[len(part):], position+int64(len(part))
	}
	if len(b) > 0 {
		copy(b, t.pending[position-t.written:])
	}
	return nil
}

// hasFileBefore reports whether release would remove anything.
func (t *tape) hasFileBefore(start int64) bool { return t.open[start/t.fileSize-1] != nil }

// release removes the files that end at or before start. One that resists is left for the next resume.
func (t *tape) release(start int64) {
	for n := start/t.fileSize - 1; t.open[n] != nil; n-- {
		_, _ = t.open[n].Close(), t.files.Remove(t.path(n))
		delete(t.open, n)
	}
}

func (t *tape) close() {
	for _, file := range t.open {
		_ = file.Close() // The next reader finds whatever was lost.
	}
	clear(t.open)
}
