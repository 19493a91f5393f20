package state

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	"github.com/edsrzf/mmap-go"
)

// Trail is a few bytes of memory that outlive the process, because they are mapped to a file.
type Trail struct {
	// Last is what the slot's last owner in this directory left there, or nil.
	Last []byte
	// Memory starts out zero, and is valid until Close.
	Memory mmap.MMap
}

// OpenTrail maps a slot's trail.
func (d *Disk) OpenTrail(slot, size int) (_ *Trail, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("the trail of slot %d in the state directory: %w", slot, err)
		}
	}()
	t, path := new(Trail), filepath.Join(d.path, "trail-"+strconv.Itoa(slot))
	if t.Last, err = os.ReadFile(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	// An owner that was left behind may still use the old file, which must therefore not shrink.
	if err := os.RemoveAll(path); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	// Writing takes the space now. On a full disk, a later write to the memory would end the process.
	if _, err := file.Write(make([]byte, size)); err != nil {
		return nil, err
	}
	t.Memory, err = mmap.Map(file, mmap.RDWR, 0)
	return t, err
}

// Close unmaps the memory.
func (t *Trail) Close() error { return t.Memory.Unmap() }
