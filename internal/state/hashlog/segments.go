package hashlog

import (
	"errors"
	"io"
	"io/fs"
	"path/filepath"
	"strconv"
)

// FS is the file system that a log is on.
type FS interface {
	List(dir string) ([]string, error)
	// Open opens a file for reading and writing, and creates it if need be.
	Open(path string) (File, error)
	MkdirAll(dir string) error
	Remove(path string) error
	// Write runs a function that writes. If that fails, it is for the file system to tell the log's owner.
	Write(write func() error)
}

// File is one segment.
type File interface {
	io.ReaderAt
	io.WriterAt
	io.Closer
}

// segments is a run of bytes that grows at its end and is given up from its start. It
// is kept in numbered files of one size, and never synced: its reader has checksums.
type segments struct {
	files FS
	dir   string
	size  int64

	open map[int64]File
	// The bytes before written are in the files, and the pending ones follow them.
	written int64
	pending []byte
}

// bufferSize is how much is written, or read in order, at a time.
const bufferSize = 256 << 10

func (s *segments) path(n int64) string { return filepath.Join(s.dir, strconv.FormatInt(n, 10)) }

// resume opens the files that hold the bytes from start up to end, and removes any others.
func (s *segments) resume(start, end int64) error {
	s.open, s.written = map[int64]File{}, end
	names, err := s.files.List(s.dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for i := 0; i < len(names) && err == nil; i++ {
		path := filepath.Join(s.dir, names[i])
		if n, nameErr := strconv.ParseInt(names[i], 10, 64); nameErr != nil || n < start/s.size || n*s.size >= end {
			err = s.files.Remove(path)
		} else {
			err = s.openFile(n)
		}
	}
	return err
}

func (s *segments) openFile(n int64) error {
	file, err := s.files.Open(s.path(n))
	if err == nil {
		s.open[n] = file
	}
	return err
}

func (s *segments) end() int64 { return s.written + int64(len(s.pending)) }

// flush moves the pending bytes to the files. A failure is left with the file system.
func (s *segments) flush() {
	for rest := s.pending; len(rest) > 0; {
		n, at := s.written/s.size, s.written%s.size
		part := rest[:min(int64(len(rest)), s.size-at)]
		s.files.Write(func() error { return s.writeFile(n, at, part) })
		s.written, rest = s.written+int64(len(part)), rest[len(part):]
	}
	s.pending = s.pending[:0]
}

func (s *segments) writeFile(n, at int64, part []byte) error {
	if s.open[n] == nil {
		if err := errors.Join(s.files.MkdirAll(s.dir), s.openFile(n)); err != nil {
			return err
		}
	}
	_, err := s.open[n].WriteAt(part, at)
	return err
}

// read fills b from a position. It must not reach past the end.
func (s *segments) read(b []byte, position int64) error {
	for len(b) > 0 && position < s.written {
		file, at := s.open[position/s.size], position%s.size
		if file == nil {
			return errShortFile
		}
		part := b[:min(int64(len(b)), s.size-at, s.written-position)]
		if n, err := file.ReadAt(part, at); n < len(part) && errors.Is(err, io.EOF) {
			return errShortFile
		} else if n < len(part) {
			return err
		}
		b, position = b[len(part):], position+int64(len(part))
	}
	if len(b) > 0 {
		copy(b, s.pending[position-s.written:])
	}
	return nil
}

// hasFileBefore reports whether release would remove anything.
func (s *segments) hasFileBefore(start int64) bool { return s.open[start/s.size-1] != nil }

// release removes the files that end at or before start. One that resists is left for the next resume.
func (s *segments) release(start int64) {
	for n := start/s.size - 1; s.open[n] != nil; n-- {
		_, _ = s.open[n].Close(), s.files.Remove(s.path(n))
		delete(s.open, n)
	}
}

func (s *segments) close() {
	for _, file := range s.open {
		_ = file.Close() // The next reader finds whatever was lost.
	}
	clear(s.open)
}
