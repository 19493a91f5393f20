package state

import (
	"fmt"
	"testing"

	"github.com/weirstream/weir/internal/state/hashlog"
)

// BenchmarkLoadingAFullLog opens a log that has as many keys as it may, each written twice.
func BenchmarkLoadingAFullLog(b *testing.B) {
	d, err := OpenDisk(b.TempDir(), quiet)
	if err != nil {
		b.Fatal(err)
	}
	defer d.Close(false)
	load := func() *SlotStore {
		s := d.Slot(0)
		if _, err := s.Load(b.Context(), endless); err != nil {
			b.Fatal(err)
		}
		return s
	}
	s := load()
	keys, changes := hashlog.DefaultMostKeys, make([]Entry, 10_000)
	for n := 0; n < 2*keys; n += len(changes) {
		for i := range changes {
			changes[i] = Entry{fmt.Appendf(nil, "u%015d", (n+i)%keys), make([]byte, 10)}
		}
		if err := s.Write(changes, 1); err != nil {
			b.Fatal(err)
		}
	}
	for b.Loop() {
		s.Close()
		s = load()
	}
	if s.log.Len() != keys {
		b.Errorf("the index has %d keys, want %d", s.log.Len(), keys)
	}
	s.Close()
}
