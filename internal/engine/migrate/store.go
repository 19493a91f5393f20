package migrate

import (
	"errors"

	"github.com/weirstream/weir/internal/state"
	"github.com/weirstream/weir/internal/wire"
)

// Source is what an application has stored. Nothing may change it during the migration.
type Source interface {
	// Read calls read with the entries of a slot.
	Read(slot int, read func(Store) error) error
	// Inbox visits the committed records of a slot's inbox, from an offset on.
	Inbox(slot int, from int64, visit func(record []byte) error) error
	// InboxEnd is the offset behind all that an inbox has had. It is also asked of slots that are new.
	InboxEnd(slot int) int64
}

// Store is a slot's entries, as a state.Store has them. A visit may call Get and Scan.
type Store interface {
	Get(key []byte) ([]byte, error)
	Scan(lo, hi []byte, visit func(key, value []byte) bool) error
	All(visit func(key, value []byte) bool) error
}

// Writer takes the changes, in their order. It copies what it keeps.
type Writer interface {
	// Set changes an entry of a slot. A nil value deletes it.
	Set(slot int, key, value []byte)
	// Send appends a record to an inbox.
	Send(slot int, record []byte)
	// Err is the reason to stop, if there is one.
	Err() error
}

// entries is a Store that puts large values together again.
type entries struct {
	Store
	// pieces has the number of each large value's.
	pieces map[string]int
}

func openEntries(store Store) (*entries, error) {
	e := &entries{store, map[string]int{}}
	lo, hi := wire.SpaceLarge.Range()
	err := e.scan(lo, hi, func(key, value []byte) error {
		large, keyErr := wire.ParseLargeKey(key)
		pieces, err := wire.ParsePieces(value)
		e.pieces[string(large.Of)] = int(pieces)
		return errors.Join(keyErr, err)
	})
	return e, err
}

func (e *entries) scan(lo, hi []byte, visit func(key, value []byte) error) (err error) {
	scanErr := e.Scan(lo, hi, func(key, value []byte) bool {
		err = visit(key, value)
		return err == nil
	})
	return errors.Join(scanErr, err)
}

func (e *entries) each(visit func(key, value []byte) error) (err error) {
	allErr := e.All(func(key, value []byte) bool {
		if value, err = e.whole(key, value); err == nil {
			err = visit(key, value)
		}
		return err == nil
	})
	return errors.Join(allErr, err)
}

func (e *entries) get(key []byte) ([]byte, error) {
	value, err := e.Get(key)
	if err != nil {
		return nil, err
	}
	return e.whole(key, value)
}

// need is get for an entry that another refers to.
func (e *entries) need(key []byte, what string) ([]byte, error) {
	value, err := e.get(key)
	if value == nil && err == nil {
		err = wire.Damaged(what, errors.New("an entry is missing"))
	}
	return value, err
}

func (e *entries) whole(key, value []byte) ([]byte, error) {
	if len(value) > 0 || e.pieces[string(key)] == 0 {
		return value, nil
	}
	var whole []byte
	for i := range e.pieces[string(key)] {
		piece, err := e.need(wire.PieceKey{Of: key, Index: uint32(i)}.Append(nil), "large value")
		if err != nil {
			return nil, err
		}
		whole = append(whole, piece...)
	}
	return whole, nil
}

// Put writes an entry as a state.View would.
func Put(w Writer, slot int, key, value []byte) {
	if len(value) > state.LargeValue {
		pieces := 0
		for ; len(value) > 0; pieces++ {
			n := min(len(value), state.LargeValue)
			w.Set(slot, wire.PieceKey{Of: key, Index: uint32(pieces)}.Append(nil), value[:n])
			value = value[n:]
		}
		w.Set(slot, wire.LargeKey{Of: key}.Append(nil), wire.Pieces(pieces).Append(nil))
	}
	if value == nil {
		value = []byte{}
	}
	w.Set(slot, key, value)
}

// Discard is the Writer of a migration that is only tried.
type Discard struct{}

// Set implements Writer.
func (Discard) Set(int, []byte, []byte) {}

// Send implements Writer.
func (Discard) Send(int, []byte) {}

// Err implements Writer.
func (Discard) Err() error { return nil }
