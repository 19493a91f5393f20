package state

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
)

// fillsUp is a disk that is full from its nth write on.
func fillsUp(n int64) vfs.FS {
	var writes atomic.Int64
	return errorfs.Wrap(vfs.Default, errorfs.InjectorFunc(func(op errorfs.Op) error {
		switch op.Kind {
		case errorfs.OpCreate, errorfs.OpRename, errorfs.OpFileWrite, errorfs.OpFileWriteAt, errorfs.OpFileSync, errorfs.OpFileSyncData:
			if writes.Add(1) >= n {
				return syscall.ENOSPC
			}
		default:
		}
		return nil
	}))
}

func numbered(space string, i int64) Entry {
	return Entry{fmt.Appendf(nil, "%s%03d", space, i), bytes.Repeat([]byte{byte(i)}, 100)}
}

// fill writes and flushes an entry of each kind for each offset until the disk refuses.
func fill(t *testing.T, files vfs.FS, dir string) error {
	d, err := openDiskOn(files, usualMemory, dir, quiet)
	if err != nil {
		return err
	}
	defer closeDisk(t, d)
	s := d.Slot(0)
	defer s.Close()
	_, err = s.Load(t.Context(), changelog)
	for offset := int64(1); err == nil && offset <= changelog.End; offset++ {
		if err = s.Write([]Entry{numbered("G", offset), numbered("u", offset)}, offset); err == nil {
			err = d.db.Flush()
		}
	}
	return err
}

func TestAFullDiskIsAnErrorAtAnyMomentAndLeavesATruePrefix(t *testing.T) {
	furthest := int64(0)
	for n := int64(1); n < 80; n++ {
		dir := t.TempDir()
		if err := fill(t, fillsUp(n), dir); !errors.Is(err, syscall.ENOSPC) || !strings.Contains(err.Error(), "make room") {
			t.Fatalf("with the disk full at write %d the error is %v", n, err)
		}

		d := openDisk(t, dir)
		s := d.Slot(0)
		offset, err := s.Load(t.Context(), changelog)
		if err != nil {
			t.Fatalf("write %d: %v", n, err)
		}
		var want []string
		for _, space := range []string{"G", "u"} {
			for i := range offset {
				want = append(want, fmt.Sprintf("%s=%s", numbered(space, i+1).Key, numbered(space, i+1).Value))
			}
		}
		requireEntries(t, s, want...)
		furthest = max(furthest, offset)
		s.Close()
		closeDisk(t, d)
	}
	if furthest < 4 {
		t.Errorf("no store kept more than %d offsets, so none was full during a compaction", furthest)
	}
}
