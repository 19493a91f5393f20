package state

import (
	"errors"
	"maps"
	"testing"
)

func borrow(t *testing.T, d *Disk, slot int) *SlotStore {
	t.Helper()
	s, free := d.Borrow(slot, func() {})
	if !free {
		t.Fatalf("slot %d cannot be borrowed", slot)
	}
	if _, err := s.Load(t.Context(), changelog); err != nil {
		t.Fatal(err)
	}
	return s
}

func TestAnOwnerTakesABorrowedStoreAndNoOneBorrowsAnOwners(t *testing.T) {
	d := openDisk(t, t.TempDir())
	defer closeDisk(t, d)
	borrowed := borrow(t, d, 1)
	write(t, borrowed, 7, Entry{[]byte("u"), []byte("followed")})
	owned := openSlot(t, d, 1, changelog, 7)
	if err := borrowed.Write([]Entry{{[]byte("u"), []byte("too late")}}, 8); !errors.Is(err, ErrClosed) {
		t.Errorf("a write beside the owner gives %v", err)
	}
	borrowed.Suspend()
	if _, free := d.Borrow(1, func() {}); free {
		t.Error("the owner's store was lent")
	}
	requireEntries(t, owned, "u=followed")
	owned.Suspend()
	borrow(t, d, 1).Close()
}

func TestARebuildClosesBorrowedStores(t *testing.T) {
	d := openDisk(t, t.TempDir())
	defer closeDisk(t, d)
	told := false
	borrowed, _ := d.Borrow(1, func() { told = true })
	if err := d.Discard(errors.New("damage")); err != nil || !told {
		t.Fatalf("the rebuild gives %v, and the borrower was told: %t", err, told)
	}
	if err := borrowed.Write(nil, 1); !errors.Is(err, ErrClosed) {
		t.Errorf("a write to the old database gives %v", err)
	}
}

func TestOffsetsLeaveOutTheStoresThatWouldBeRebuilt(t *testing.T) {
	d := openDisk(t, t.TempDir())
	defer closeDisk(t, d)
	other := changelog
	other.TopicID[0]++
	for slot, store := range []struct {
		of     Changelog
		offset int64
	}{{changelog, 7}, {changelog, Uncommitted}, {other, 7}, {changelog, 3}} {
		s := openSlot(t, d, slot, store.of, 0)
		write(t, s, store.offset, Entry{[]byte("u"), []byte("value")})
		s.Close()
	}
	if got, err := d.Offsets(changelog); err != nil || !maps.Equal(got, map[int]int64{0: 7, 3: 3}) {
		t.Errorf("got %v, %v", got, err)
	}
}
