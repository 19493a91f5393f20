package state

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/bloom"
	"github.com/cockroachdb/pebble/v2/sstable"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/weirstream/weir/internal/state/hashlog"
)

// ErrInUse reports a state directory that another copy of the pipeline has open.
var ErrInUse = errors.New("another process is using it")

// Disk is a process's state directory: its identity, and one database for the stores of all its slots.
type Disk struct {
	// ID names the directory's owner from one start to the next.
	ID string
	// Scratch is a directory for files that mean nothing after a restart.
	Scratch string
	// LogOptions is for tests, in which small limits make the rare things happen. It applies to later calls of Slot.
	LogOptions hashlog.Options

	lock  *pebble.Lock
	path  string
	files *failStop
	log   *slog.Logger
	// memory is what the database may take for its cache and its memory tables.
	memory int
	busy   busyRanges

	// removing keeps a rebuild from closing the database under Remove, which must not hold mu for long.
	removing sync.Mutex

	mu sync.Mutex
	db *pebble.DB // A rebuild replaces it.
	// inUse counts each slot's open stores, and suspended has the logs that SlotStore.Suspend has left.
	inUse     map[int]int
	suspended map[int]*hashlog.Log
	// lent has those of the open stores that are from Borrow.
	lent map[int]*SlotStore
}

const usualMemory = 56 << 20

// OpenDisk locks and opens a state directory, creating it if need be.
func OpenDisk(dir string, log *slog.Logger) (*Disk, error) {
	return OpenDiskWithin(usualMemory, dir, log)
}

// OpenDiskWithin is OpenDisk for a database that takes so many bytes of memory.
func OpenDiskWithin(memory int, dir string, log *slog.Logger) (*Disk, error) {
	return openDiskOn(vfs.Default, memory, dir, log)
}

func openDiskOn(files vfs.FS, memory int, dir string, log *slog.Logger) (*Disk, error) {
	lock, err := LockDir("state directory", dir)
	if err != nil {
		return nil, err
	}
	d := &Disk{
		lock: lock, files: &failStop{FS: files}, Scratch: filepath.Join(dir, "scratch"), memory: memory,
		inUse: map[int]int{}, suspended: map[int]*hashlog.Log{}, lent: map[int]*SlotStore{},
	}
	if err := d.open(dir, log); err != nil {
		return nil, errors.Join(fmt.Errorf("state directory %s: %w", dir, err), d.Close(false))
	}
	return d, nil
}

func (d *Disk) open(dir string, log *slog.Logger) (err error) {
	if d.ID, err = identity(filepath.Join(dir, "id")); err != nil {
		return err
	}
	if err := errors.Join(os.RemoveAll(d.Scratch), os.Mkdir(d.Scratch, 0o700)); err != nil {
		return err
	}
	d.path, d.log = filepath.Join(dir, "db"), log
	if d.db, err = pebble.Open(d.path, d.options()); err != nil && d.failure() == nil {
		err = d.Discard(err)
	}
	return cmp.Or(d.failure(), err)
}

// failure reports a write that the disk has refused, after which the process cannot go on.
func (d *Disk) failure() error {
	if err := d.files.failure(); err != nil {
		return fmt.Errorf("writing the local store: %w; Kafka has all that was committed, so make room or choose another state directory, and start again", err)
	}
	return nil
}

// DamageError reports that the files of the local store are not as they were written.
type DamageError struct{ Err error }

func (e *DamageError) Error() string { return "the local store is damaged: " + e.Err.Error() }

func (d *Disk) readError(err error) error {
	if cause := d.failure(); cause != nil {
		return cause
	}
	if damage, ok := errors.AsType[hashlog.Damage](err); ok {
		return &DamageError{damage}
	}
	if pebble.IsCorruptionError(err) || errors.Is(err, fs.ErrNotExist) {
		return &DamageError{err}
	}
	return fmt.Errorf("reading the local store: %w", err)
}

// Discard empties a database that is damaged, so that its slots are restored from their changelogs. Their stores must be closed, unless they are borrowed.
func (d *Disk) Discard(cause error) error {
	d.removing.Lock()
	defer d.removing.Unlock()
	d.lockWithout(func(int) bool { return true })
	defer d.mu.Unlock()
	d.closeSuspended()
	d.log.Warn("the local store is damaged, and will be rebuilt from the changelog", "directory", d.path, "cause", cause)
	if d.db != nil {
		_ = d.db.Close() // It may well report the damage again.
		d.db = nil
	}
	err := os.RemoveAll(d.path)
	if err == nil {
		d.db, err = pebble.Open(d.path, d.options())
	}
	return cmp.Or(d.failure(), err)
}

func (d *Disk) closeSuspended() {
	for _, log := range d.suspended {
		log.Close()
	}
	clear(d.suspended)
}

var errNoDatabase = errors.New("the local store could not be rebuilt")

func identity(path string) (string, error) {
	const length = 16
	stored, err := os.ReadFile(path)
	if err == nil && len(stored) == length {
		return string(stored), nil
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	id := strings.ToLower(rand.Text()[:length])
	return id, os.WriteFile(path, []byte(id), 0o600)
}

func (d *Disk) options() *pebble.Options {
	o := &pebble.Options{
		// The changelog is the write-ahead log. A crash loses the latest batches,
		// whole and in order, and with them the offsets that they recorded.
		DisableWAL: true,
		// Pebble takes the memory tables out of the cache. The rest must hold the filters and indexes, or every read fetches them again.
		CacheSize:             int64(d.memory),
		MemTableSize:          uint64(min(d.memory, usualMemory) / 14 * 3),
		L0CompactionThreshold: 8,
		L0StopWritesThreshold: 64,
		FormatMajorVersion:    pebble.FormatVirtualSSTables,
		Logger:                pebbleLog{d.log, d.files},
		FS:                    d.files,
		// By default Pebble ends the process. The read that found the damage fails too, which is enough.
		EventListener: &pebble.EventListener{DataCorruption: func(pebble.DataCorruptionInfo) {}},
	}
	o.Experimental.SpanPolicyFunc = d.busy.endOfFile
	for i := range o.Levels {
		o.Levels[i].FilterPolicy = bloom.FilterPolicy(10)
		// A lookup reads a whole block for one small entry, and would spend most of its time decompressing it.
		o.Levels[i].Compression = func() *sstable.CompressionProfile { return sstable.NoCompression }
		o.Levels[i].BlockSize, o.Levels[i].IndexBlockSize = 2<<10, 256<<10
	}
	return o
}

// Persist starts moving what the stores were given from memory to disk.
func (d *Disk) Persist() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.db == nil {
		return errNoDatabase
	}
	_, err := d.db.AsyncFlush()
	return cmp.Or(d.failure(), err)
}

// logs is the directory of the slots' logs. It is inside the database's, and goes with it.
func (d *Disk) logs() string { return filepath.Join(d.path, "logs") }

func (d *Disk) logOf(slot int) string { return filepath.Join(d.logs(), strconv.Itoa(slot)) }

// Size is the room that the stores take on disk.
func (d *Disk) Size() int64 {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.db == nil {
		return 0
	}
	size := int64(d.db.Metrics().DiskSpaceUsage())
	logs := os.DirFS(d.logs())
	files, _ := fs.Glob(logs, "*/*") // The pattern is well formed, and a file may go at any moment.
	for _, file := range files {
		if info, err := fs.Stat(logs, file); err == nil {
			size += info.Size()
		}
	}
	return size
}

// Close releases the directory, whose slots' stores must be closed. Unless keep
// is set, the latest writes are lost, which is quicker.
func (d *Disk) Close(keep bool) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.closeSuspended()
	if d.db == nil {
		return d.lock.Close()
	}
	var err error
	if keep && d.failure() == nil {
		err = d.db.Flush()
	}
	return errors.Join(err, d.db.Close(), d.lock.Close())
}

type pebbleLog struct {
	log   *slog.Logger
	files *failStop
}

func (l pebbleLog) Infof(format string, args ...any) {
	l.log.Debug("local store", "message", fmt.Sprintf(format, args...))
}

func (l pebbleLog) Errorf(format string, args ...any) {
	if l.files.failure() == nil { // Pebble keeps complaining of the files that were lost.
		l.log.Warn("local store", "message", fmt.Sprintf(format, args...))
	}
}

func (l pebbleLog) Fatalf(format string, args ...any) {
	panic(fmt.Sprintf("local store: "+format, args...))
}
