package state

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weirstream/weir/internal/state/hashlog"
)

var endless = Changelog{End: math.MaxInt64, TombstoneLife: time.Hour}

// cramped has tiny files and limits, and a hash of three values, so that everything rare happens all the time.
var cramped = hashlog.Options{
	SegmentSize: 700, Slack: 100, MostKeys: 8, MostLive: 4000,
	Hash: func(key []byte) uint64 { return uint64(key[len(key)-1]%3) << 62 },
}

func loadCramped(t *testing.T, d *Disk) (*SlotStore, int64, error) {
	d.LogOptions = cramped
	s := d.Slot(0)
	t.Cleanup(s.Close)
	offset, err := s.Load(t.Context(), endless)
	return s, offset, err
}

func requireState(t *testing.T, s *SlotStore, state map[string]string) {
	t.Helper()
	var want []string
	for key, value := range state {
		want = append(want, key+"="+value)
		if got, err := s.Get([]byte(key)); err != nil || got == nil || string(got) != value {
			t.Fatalf("%s has %.20q (%v), want %.20q", key, got, err, value)
		}
	}
	for i := range 12 {
		key := fmt.Sprint("u", i)
		if _, has := state[key]; !has {
			if got, err := s.Get([]byte(key)); got != nil || err != nil {
				t.Fatalf("%s has %.20q (%v), want nothing", key, got, err)
			}
		}
	}
	const recordHead = 8
	if keys, live := s.log.Len(), s.log.Extent().Live; keys > cramped.MostKeys || live > cramped.MostLive+2*recordHead {
		t.Fatalf("the log has %d keys in %d bytes, which is over its limits", keys, live)
	}
	slices.Sort(want)
	requireEntries(t, s, want...)
	if t.Failed() {
		t.FailNow()
	}
}

func TestAfterAnyStopAStoreHoldsExactlyWhatItDidAtItsOffset(t *testing.T) {
	for seed := range uint64(8) {
		random, dir := rand.New(rand.NewPCG(seed, 0)), t.TempDir()
		history, losses := []map[string]string{{}}, 0
		for range 12 {
			d := openDisk(t, dir)
			s, offset, err := loadCramped(t, d)
			if err != nil {
				t.Fatalf("seed %d: %v", seed, err)
			}
			if int(offset)+1 < len(history) {
				losses++
			}
			// What comes next differs from what was lost, whose bytes are still in the files.
			history = history[:offset+1]
			requireState(t, s, history[offset])
			for range 1 + random.IntN(12) {
				state := maps.Clone(history[len(history)-1])
				var changes []Entry
				for range random.IntN(8) {
					e := Entry{Key: fmt.Append(nil, []string{"u", "u", "G"}[random.IntN(3)], random.IntN(12))}
					delete(state, string(e.Key))
					if random.IntN(4) > 0 {
						e.Value = bytes.Repeat([]byte{byte('a' + random.IntN(26))}, []int{0, 1, 9, 30, 200, 1500}[random.IntN(6)])
						state[string(e.Key)] = string(e.Value)
					}
					changes = append(changes, e)
				}
				write(t, s, int64(len(history)), changes...)
				history = append(history, state)
				requireState(t, s, state)
			}
			s.Close()
			if err := d.Close(random.IntN(3) == 0); err != nil {
				t.Fatal(err)
			}
		}
		if losses == 0 || len(history) < 20 {
			t.Errorf("seed %d lost writes %d times and kept %d, want some of each", seed, losses, len(history))
		}
	}
}

func TestALogTakesLittleMoreRoomThanWhatIsLive(t *testing.T) {
	d := openDisk(t, t.TempDir())
	defer closeDisk(t, d)
	d.LogOptions = hashlog.Options{SegmentSize: 50_000, Slack: 1000}
	s := d.Slot(0)
	defer s.Close()
	if _, err := s.Load(t.Context(), endless); err != nil {
		t.Fatal(err)
	}
	onDisk := func() int64 { return d.Size() - int64(d.db.Metrics().DiskSpaceUsage()) }
	const keys, size = 200, 1000
	set := func(key int, value []byte) { write(t, s, 1, Entry{fmt.Append(nil, "u", key), value}) }
	for i := range keys {
		set(i, make([]byte, size))
	}
	for i := range 10 * keys { // All but a few keys stay as they are, and are in compaction's way.
		set(i%5, make([]byte, size))
		if i%50 == 0 && (onDisk() < keys*size || onDisk() > 3*keys*size) {
			t.Fatalf("after %d updates, %d bytes of values take %d", i, keys*size, onDisk())
		}
	}
	for i := range keys {
		set(i, nil)
	}
	if onDisk() > 2*d.LogOptions.SegmentSize {
		t.Errorf("with every key deleted the log still takes %d bytes", onDisk())
	}
}

func TestDamageAnywhereInALogIsReported(t *testing.T) {
	d := openDisk(t, t.TempDir())
	defer closeDisk(t, d)
	key, value := []byte("ua"), strings.Repeat("x", 900)
	file := filepath.Join(d.logs(), "0", "0")
	fill := func(s *SlotStore, first string) []byte {
		write(t, s, 1, Entry{[]byte("ub"), []byte(first)}, Entry{key, []byte(value)})
		data, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		return data
	}
	s, _, _ := loadCramped(t, d)
	earlier := fill(s, "old")
	write(t, s, Uncommitted)
	s.Close()
	s, _, _ = loadCramped(t, d)
	good := fill(s, "new")

	damaged := map[string][]byte{"a file of an earlier log": earlier, "cut short": good[:len(good)-1], "empty": nil}
	for i := range 60 {
		flipped := bytes.Clone(good)
		flipped[i] ^= 1 << (i % 8)
		damaged[fmt.Sprint("a bit of byte ", i)] = flipped
	}
	isDamage := func(err error) bool { _, ok := errors.AsType[*DamageError](err); return ok }
	for name, data := range damaged {
		if err := os.WriteFile(file, data, 0o600); err != nil {
			t.Fatal(err)
		}
		if _, _, err := loadCramped(t, d); !isDamage(err) {
			t.Errorf("%s: loading gives %v", name, err)
		}
		if got, err := s.Get(key); !isDamage(err) && string(got) != value {
			t.Errorf("%s: an open store gives %.20q (%v)", name, got, err)
		}
		// Settling drops the bytes that the lookup has buffered.
		if err := s.log.Settle(); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.Remove(file); err != nil {
		t.Fatal(err)
	}
	if _, _, err := loadCramped(t, d); !isDamage(err) {
		t.Errorf("without the file, loading gives %v", err)
	}
}

func TestLoadingEndsWithItsContext(t *testing.T) {
	d := openDisk(t, t.TempDir())
	defer closeDisk(t, d)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	s := d.Slot(0)
	defer s.Close()
	if _, err := s.Load(ctx, changelog); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
