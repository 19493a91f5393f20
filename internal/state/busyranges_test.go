package state

import (
	"bytes"
	"context"
	"encoding/binary"
	"slices"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2"

	"github.com/weirstream/weir/internal/wire"
)

func TestOnlyABusyRangeHasFilesOfItsOwn(t *testing.T) {
	d := openDisk(t, t.TempDir())
	defer closeDisk(t, d)
	s := d.Slot(3)
	defer s.Close()
	if _, err := s.Load(context.Background(), Changelog{TombstoneLife: time.Hour}); err != nil {
		t.Fatal(err)
	}
	if err := d.db.Flush(); err != nil { // Load has deleted a range, which would widen the files.
		t.Fatal(err)
	}
	var changes []Entry
	for operator, keys := range []int{10, 10, 2 * busyWrites, 10, 10} {
		for i := range keys {
			changes = append(changes, Entry{binary.BigEndian.AppendUint32(wire.SpaceTimer.Timeline(uint32(operator)).Start(), uint32(i)), []byte{}})
		}
	}
	if err := s.Write(changes, 1); err != nil {
		t.Fatal(err)
	}
	if err := d.db.Flush(); err != nil {
		t.Fatal(err)
	}
	levels, err := d.db.SSTables()
	files := slices.DeleteFunc(slices.Concat(levels...), func(f pebble.SSTableInfo) bool { return f.Largest.IsExclusiveSentinel() })
	if err != nil || len(files) != 3 {
		t.Fatalf("there are %d files (%v), want the busy range's and one on each side", len(files), err)
	}
	busy := slices.Concat(slotPrefix(3), wire.SpaceTimer.Timeline(2).Start())
	for _, f := range files {
		if bytes.HasPrefix(f.Smallest.UserKey, busy) != bytes.HasPrefix(f.Largest.UserKey, busy) {
			t.Errorf("a file goes from %q to %q", f.Smallest.UserKey, f.Largest.UserKey)
		}
	}
}
