package state

import (
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"testing"
)

var quiet = slog.New(slog.DiscardHandler)

func openDisk(t *testing.T, dir string) *Disk {
	t.Helper()
	d, err := OpenDisk(dir, quiet)
	if err != nil {
		t.Fatal(err)
	}
	return d
}

func closeDisk(t *testing.T, d *Disk) {
	t.Helper()
	if err := d.Close(true); err != nil {
		t.Fatal(err)
	}
}

func TestADirectoryHasOneOwnerAtATime(t *testing.T) {
	dir := t.TempDir()
	d := openDisk(t, dir)
	if _, err := OpenDisk(dir, quiet); !errors.Is(err, ErrInUse) {
		t.Errorf("the second owner got %v, want ErrInUse", err)
	}
	closeDisk(t, d)
	closeDisk(t, openDisk(t, dir))
}

func TestADirectoryThatCannotBeLockedIsNotTakenForOneInUse(t *testing.T) {
	dir := t.TempDir()
	if err := os.Mkdir(filepath.Join(dir, "LOCK"), 0o700); err != nil {
		t.Fatal(err)
	}
	if _, err := OpenDisk(dir, quiet); err == nil || errors.Is(err, ErrInUse) {
		t.Errorf("got %v, want the file system's error", err)
	}
}

func TestADirectoryKeepsItsIdentityAndStoresButNotItsScratchFiles(t *testing.T) {
	dir := t.TempDir()
	d, other := openDisk(t, dir), openDisk(t, t.TempDir())
	defer closeDisk(t, other)
	write(t, openSlot(t, d, 0, changelog, 0), 7, Entry{[]byte("Ga"), []byte("x")})
	scratch := filepath.Join(d.Scratch, "epoch")
	if err := os.WriteFile(scratch, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	closeDisk(t, d)

	again := openDisk(t, dir)
	defer closeDisk(t, again)
	if again.ID != d.ID || other.ID == d.ID {
		t.Errorf("the id was %q and is now %q; another directory has %q", d.ID, again.ID, other.ID)
	}
	requireEntries(t, openSlot(t, again, 0, changelog, 7), "Ga=x")
	if _, err := os.Stat(scratch); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("the scratch file is still there: %v", err)
	}
}

func TestADamagedDatabaseIsReplacedByAnEmptyOne(t *testing.T) {
	dir := t.TempDir()
	d := openDisk(t, dir)
	write(t, openSlot(t, d, 0, changelog, 0), 7, Entry{[]byte("Ga"), []byte("x")})
	closeDisk(t, d)
	tables, err := filepath.Glob(filepath.Join(dir, "db", "*.sst"))
	if err != nil || len(tables) == 0 {
		t.Fatalf("no table to damage: %v", err)
	}
	if err := os.Remove(tables[0]); err != nil {
		t.Fatal(err)
	}

	d = openDisk(t, dir)
	defer closeDisk(t, d)
	requireEntries(t, openSlot(t, d, 0, changelog, 0))
}
