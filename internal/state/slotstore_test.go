package state

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2"
)

var changelog = Changelog{TopicID: [16]byte{1}, End: 10, TombstoneLife: time.Hour}

func openSlot(t *testing.T, d *Disk, slot int, log Changelog, wantOffset int64) *SlotStore {
	t.Helper()
	s := d.Slot(slot)
	t.Cleanup(s.Close)
	offset, err := s.Load(t.Context(), log)
	if err != nil || offset != wantOffset {
		t.Fatalf("slot %d opens at offset %d (%v), want %d", slot, offset, err, wantOffset)
	}
	return s
}

func write(t *testing.T, s *SlotStore, offset int64, changes ...Entry) {
	t.Helper()
	if err := s.Write(changes, offset); err != nil {
		t.Fatal(err)
	}
}

func requireEntries(t *testing.T, s *SlotStore, want ...string) {
	t.Helper()
	var got []string
	err := s.All(func(key, value []byte) bool {
		got = append(got, string(key)+"="+string(value))
		return true
	})
	slices.Sort(got)
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("the store has %.20q (%v), want %.20q", got, err, want)
	}
}

func TestAStoreIsKeptOnlyIfItIsAPrefixOfTheChangelog(t *testing.T) {
	for name, c := range map[string]struct {
		offset int64
		log    Changelog
		kept   bool
	}{
		"behind the end":            {7, changelog, true},
		"at the end":                {10, changelog, true},
		"past the end":              {11, changelog, false},
		"with uncommitted writes":   {Uncommitted, changelog, false},
		"of a topic since replaced": {7, Changelog{TopicID: [16]byte{2}, End: 10, TombstoneLife: time.Hour}, false},
		"older than tombstones":     {7, Changelog{TopicID: changelog.TopicID, End: 10}, false},
	} {
		t.Run(name, func(t *testing.T) {
			d := openDisk(t, t.TempDir())
			defer closeDisk(t, d)
			// The neighbours' prefixes differ from the slot's in a carry.
			for _, slot := range []int{254, 256} {
				write(t, openSlot(t, d, slot, changelog, 0), 3, Entry{[]byte("Gn"), []byte("near")}, Entry{[]byte("un"), []byte("near")})
			}
			write(t, openSlot(t, d, 255, changelog, 0), c.offset, Entry{[]byte("Ga"), []byte("old")}, Entry{[]byte("ua"), []byte("old")})

			offset, want := int64(0), []string{"Gb=new", "ub=new"}
			if c.kept {
				offset, want = c.offset, []string{"Ga=old", "Gb=new", "ua=old", "ub=new"}
			}
			s := openSlot(t, d, 255, c.log, offset)
			write(t, s, 10, Entry{[]byte("Gb"), []byte("new")}, Entry{[]byte("ub"), []byte("new")})
			requireEntries(t, s, want...)
			s.Close()
			requireEntries(t, openSlot(t, d, 255, Changelog{c.log.TopicID, 10, time.Hour}, 10), want...)
			for _, slot := range []int{254, 256} {
				requireEntries(t, openSlot(t, d, slot, changelog, 3), "Gn=near", "un=near")
			}
		})
	}
}

func TestAStoreTellsAnEmptyValueFromNone(t *testing.T) {
	d := openDisk(t, t.TempDir())
	defer closeDisk(t, d)
	s := openSlot(t, d, 0, changelog, 0)
	for _, space := range []string{"G", "u"} {
		a, b := []byte(space+"a"), []byte(space+"b")
		write(t, s, 3, Entry{a, []byte{}}, Entry{b, []byte("x")}, Entry{b, nil})
		empty, err1 := s.Get(a)
		none, err2 := s.Get(b)
		if err := errors.Join(err1, err2); err != nil || empty == nil || none != nil {
			t.Errorf("space %s has %#v and %#v (%v), want an empty value and nil", space, empty, none, err)
		}
	}
}

func TestAWriteOfSeveralBatchesEndsWithItsOffset(t *testing.T) {
	d := openDisk(t, t.TempDir())
	defer closeDisk(t, d)
	big := make([]byte, batchBytes)
	write(t, openSlot(t, d, 0, changelog, 0), 9, Entry{[]byte("Ga"), big}, Entry{[]byte("Gb"), big}, Entry{[]byte("Ga"), []byte("x")})
	requireEntries(t, openSlot(t, d, 0, changelog, 9), "Ga=x", "Gb="+string(big))
}

func TestAClosedStoreCannotDisturbItsSuccessor(t *testing.T) {
	d := openDisk(t, t.TempDir())
	defer closeDisk(t, d)
	old := openSlot(t, d, 0, changelog, 0)
	old.Close()
	_, getErr := old.Get([]byte("Ga"))
	_, loadErr := old.Load(t.Context(), changelog)
	for _, err := range []error{getErr, loadErr, old.Write([]Entry{{[]byte("ua"), []byte("x")}}, 1), old.Scan([]byte("G"), []byte("H"), nil), old.All(nil)} {
		if !errors.Is(err, ErrClosed) {
			t.Errorf("got %v, want %v", err, ErrClosed)
		}
	}
	requireEntries(t, openSlot(t, d, 0, changelog, 0))
}

func TestAStoreOfAnotherLayoutIsEmptied(t *testing.T) {
	d := openDisk(t, t.TempDir())
	defer closeDisk(t, d)
	s := openSlot(t, d, 0, changelog, 0)
	write(t, s, 3, Entry{[]byte("Ga"), []byte("x")}, Entry{[]byte("ua"), []byte("x")})
	marker := s.marker(3)
	marker[0]++
	if err := d.db.Set(s.prefix, marker, pebble.NoSync); err != nil {
		t.Fatal(err)
	}
	s.Close()
	requireEntries(t, openSlot(t, d, 0, changelog, 0))
}

func TestACrashAfterOneStoreWasEmptiedLeavesNoDamage(t *testing.T) {
	dir := t.TempDir()
	d := openDisk(t, dir)
	s := openSlot(t, d, 0, changelog, 0)
	write(t, s, 3, Entry{[]byte("ua"), []byte("x")})
	if err := d.db.Flush(); err != nil {
		t.Fatal(err)
	}
	write(t, s, Uncommitted)
	s.Close()
	openSlot(t, d, 0, changelog, 0).Close()
	if err := d.Close(false); err != nil {
		t.Fatal(err)
	}
	d = openDisk(t, dir)
	defer closeDisk(t, d)
	requireEntries(t, openSlot(t, d, 0, changelog, 0))
}
