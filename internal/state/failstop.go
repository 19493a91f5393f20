package state

import (
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// failStop is a file system that hides failed writes from Pebble, and remembers the first.
//
// On a full disk Pebble retries a flush for ever while it stalls all writers, or
// ends the process. Here it sees success, so it can always be closed. From the
// first failure on no file is changed, which leaves the directory as a crash would.
type failStop struct {
	vfs.FS
	first atomic.Pointer[error]
}

// failure returns the first write that was lost. Reads that need it then fail.
func (f *failStop) failure() error {
	if err := f.first.Load(); err != nil {
		return *err
	}
	return nil
}

// try makes a change unless one has failed, and reports whether it was made.
func (f *failStop) try(change func() error) bool {
	if f.failure() != nil {
		return false
	}
	err := change()
	if err != nil {
		f.first.CompareAndSwap(nil, &err)
	}
	return err == nil
}

func (f *failStop) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	var file vfs.File
	if !f.try(func() (err error) { file, err = f.FS.Create(name, category); return err }) {
		return vfs.NewMem().Create("lost", category)
	}
	return failStopFile{file, f}, nil
}

func (f *failStop) OpenDir(name string) (vfs.File, error) {
	dir, err := f.FS.OpenDir(name)
	if err != nil {
		return nil, err
	}
	return failStopFile{dir, f}, nil
}

func (f *failStop) Rename(from, to string) error {
	f.try(func() error { return f.FS.Rename(from, to) })
	return nil
}

// Remove keeps the files that the lost writes would have replaced.
func (f *failStop) Remove(name string) error {
	if f.first.Load() != nil {
		return nil
	}
	return f.FS.Remove(name)
}

type failStopFile struct {
	vfs.File
	fs *failStop
}

func (f failStopFile) Write(p []byte) (int, error) {
	f.fs.try(func() error { _, err := f.File.Write(p); return err })
	return len(p), nil
}

func (f failStopFile) SyncTo(length int64) (full bool, _ error) {
	f.fs.try(func() (err error) { full, err = f.File.SyncTo(length); return err })
	return full, nil
}

func (f failStopFile) Sync() error {
	f.fs.try(f.File.Sync)
	return nil
}

func (f failStopFile) SyncData() error {
	f.fs.try(f.File.SyncData)
	return nil
}
