package process

import (
	"log/slog"
	"testing"

	"github.com/weirstream/weir/internal/state"
)

func TestAnAbandonedWorkerCannotWriteTheLocalStore(t *testing.T) {
	disk, err := state.OpenDisk(t.TempDir(), slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	defer disk.Close(false)
	access, change := &revocableStore{disk: disk, slot: 1}, []state.Entry{{Key: []byte("key"), Value: []byte("value")}}
	store, err := access.open()
	if err == nil {
		_, err = store.Load(t.Context(), state.Changelog{})
	}
	if err == nil {
		err = store.Write(change, 1)
	}
	if err != nil {
		t.Fatal(err)
	}

	access.revoke()
	if store.Write(change, 2) == nil {
		t.Error("the store that it had opened took a write")
	}
	if _, err := access.open(); err == nil {
		t.Error("it opened the store again")
	}
}
