package state

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/maphash"

	"github.com/weirstream/weir/internal/wire"
)

// hashLog keeps entries that are only ever looked up: an append-only log, and an
// index of it in memory. What a key costs does not grow with their number.
//
// The log does not know how much of itself counts. Its owner stores its extent, and
// gives that back at the next start, so writes take effect together with the owner's own.
type hashLog struct {
	logExtent
	tape    tape
	index   keyIndex
	hash    func(key []byte) uint64
	lookups recordReader
	// These bound the index's memory and the time that load takes.
	mostKeys int
	mostLive int64
	// It is compacted while it is over twice its live records, plus slack.
	slack int64
	// credit is how many bytes compaction may still pass.
	credit int64
}

// logExtent is the part of a tape that holds a log.
type logExtent struct {
	start, end int64
	live       int64  // the bytes of the records that the index has
	checksum   uint32 // the sum of those of all its records
}

func (e logExtent) appendTo(dst []byte) []byte {
	dst = binary.AppendVarint(binary.AppendVarint(binary.AppendVarint(dst, e.start), e.end), e.live)
	return binary.BigEndian.AppendUint32(dst, e.checksum)
}

func readLogExtent(r *wire.Reader) logExtent {
	return logExtent{start: r.Varint(), end: r.Varint(), live: r.Varint(), checksum: r.Uint32()}
}

// compactionPace is how many bytes compaction passes for each that is written or replaced.
const compactionPace = 4

func newHashLog(files *failStop, dir string) *hashLog {
	seed := maphash.MakeSeed()
	l := &hashLog{tape: tape{files: files, dir: dir, fileSize: tapeFileSize}, mostKeys: 8_000_000, mostLive: 512 << 20, slack: 1 << 20}
	l.hash = func(key []byte) uint64 { return maphash.Bytes(seed, key) }
	l.lookups = recordReader{tape: &l.tape, ahead: recordGuess}
	return l
}

// resume starts a new log on what an earlier one wrote. It can be used once load has reached the extent's end.
func (l *hashLog) resume(extent logExtent) error {
	l.start, l.end, l.live = extent.start, extent.start, extent.live
	return l.tape.resume(extent.start, extent.end)
}

var errOtherLog = errors.New("its records are not those that were last written")

// load indexes the next part of the log, and reports whether that was the last.
func (l *hashLog) load(extent logExtent) (done bool, err error) {
	records := recordReader{tape: &l.tape, ahead: tapeBuffer}
	for stop := min(l.end+16*tapeBuffer, extent.end); l.end < stop; {
		r, err := records.read(l.end)
		if err != nil {
			return false, err
		}
		hash := l.hash(r.Key)
		if r.replaces >= l.start && r.replaces < r.position {
			l.index.remove(hash, r.replaces)
		}
		if r.Value != nil {
			l.index.add(hash, r.position)
		}
		l.end, l.checksum = l.end+r.size, l.checksum+r.checksum
	}
	if done = l.end == extent.end; done && l.logExtent != extent {
		return false, &DamageError{errOtherLog}
	}
	return done, nil
}

// find returns the key's record, which has no value if there is none. It is valid until the next call.
func (l *hashLog) find(key []byte, hash uint64) (logRecord, error) {
	for position := range l.index.candidates(hash, l.start) {
		if r, err := l.lookups.read(position); err != nil || bytes.Equal(r.Key, key) {
			return r, err
		}
	}
	return logRecord{}, nil
}

func (l *hashLog) get(key []byte) ([]byte, error) {
	r, err := l.find(key, l.hash(key))
	return bytes.Clone(r.Value), err
}

// each visits the entries in no order, and reports whether visit wanted all.
func (l *hashLog) each(visit func(key, value []byte) bool) (bool, error) {
	for position := range l.index.all(l.start) {
		if r, err := l.lookups.read(position); err != nil || !visit(r.Key, r.Value) {
			return false, err
		}
	}
	return true, nil
}

// set changes a key, or deletes it if there is no room for its value. It reports whether the
// log had the key, and whether it has it now. The change reaches the files no later than with settle.
func (l *hashLog) set(e Entry) (had, has bool, err error) {
	hash := l.hash(e.Key)
	old, err := l.find(e.Key, hash)
	if err != nil {
		return false, false, err
	}
	if had = old.Value != nil; had {
		l.index.remove(hash, old.position)
	} else {
		old.position = l.end
	}
	if l.index.size >= l.mostKeys || l.live-old.size+int64(len(e.Key)+len(e.Value)) > l.mostLive {
		e.Value = nil
	}
	if has = e.Value != nil; had || has {
		l.credit += compactionPace * (old.size + l.replace(old, e, hash))
	}
	return had, has, nil
}

// replace appends an entry in the place of a record that has left the index, and returns its size.
func (l *hashLog) replace(old logRecord, e Entry, hash uint64) int64 {
	r := logRecord{Entry: e, position: l.end, replaces: old.position}
	if l.tape.pending = r.appendTo(l.tape.pending); len(l.tape.pending) >= tapeBuffer {
		l.tape.flush()
	}
	l.end, l.checksum, l.live = l.end+r.size, l.checksum+r.checksum, l.live-old.size
	if e.Value != nil {
		l.index.add(hash, r.position)
		l.live += r.size
	}
	return r.size
}

// settle compacts in proportion to what was set, so that no write pauses for long, and flushes.
//
// The oldest records go, and those still live are appended again. A deletion
// can go with them, since the record that it hides is older still.
func (l *hashLog) settle() error {
	records := recordReader{tape: &l.tape, ahead: tapeBuffer}
	for l.credit > 0 && l.end-l.start > 2*l.live+l.slack {
		r, err := records.read(l.start)
		if err != nil {
			return err
		}
		if hash := l.hash(r.Key); r.Value != nil && l.index.remove(hash, r.position) {
			l.replace(r, r.Entry, hash)
		}
		l.start, l.checksum, l.credit = l.start+r.size, l.checksum-r.checksum, l.credit-r.size
	}
	l.credit = min(l.credit, 0)
	l.tape.flush()
	l.tape.pending, l.lookups.buffer = nil, nil // A process may have a thousand logs.
	return nil
}
