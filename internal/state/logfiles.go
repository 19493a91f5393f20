package state

import (
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/weirstream/weir/internal/state/hashlog"
)

// logFiles gives the slots' logs the database's file system, so that the first failed write stops both.
type logFiles struct{ fs *failStop }

func (f logFiles) List(dir string) ([]string, error) { return f.fs.List(dir) }
func (f logFiles) MkdirAll(dir string) error         { return f.fs.MkdirAll(dir, 0o700) }
func (f logFiles) Remove(path string) error          { return f.fs.Remove(path) }
func (f logFiles) Write(write func() error)          { f.fs.try(write) }

func (f logFiles) Open(path string) (hashlog.File, error) {
	return f.fs.OpenReadWrite(path, vfs.WriteCategoryUnspecified)
}
