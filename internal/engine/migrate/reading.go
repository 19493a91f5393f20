package migrate

import (
	"github.com/weirstream/weir/internal/model/element"
	"github.com/weirstream/weir/internal/model/schema"
	"github.com/weirstream/weir/internal/wire"
)

// These are for the other packages that know a program by its manifests alone.

// Entries is a Store that gives large values whole.
type Entries struct{ e *entries }

// OpenEntries finds the large values of a store.
func OpenEntries(store Store) (Entries, error) {
	e, err := openEntries(store)
	return Entries{e}, err
}

// Get returns nil if there is no such entry.
func (e Entries) Get(key []byte) ([]byte, error) { return e.e.get(key) }

// Need is Get for an entry that another refers to. Its error says what that is a part of.
func (e Entries) Need(key []byte, what string) ([]byte, error) { return e.e.need(key, what) }

// Each visits all entries, also the pieces of large values.
func (e Entries) Each(visit func(key, value []byte) error) error { return e.e.each(visit) }

// Between visits the entries from lo up to hi, in their order.
func (e Entries) Between(lo, hi []byte, visit func(key, value []byte) error) error {
	return e.e.scan(lo, hi, func(key, value []byte) error {
		value, err := e.e.whole(key, value)
		if err != nil {
			return err
		}
		return visit(key, value)
	})
}

// Manifest reports false for a slot that has never committed.
func (e Entries) Manifest() (m wire.Manifest, found bool, err error) {
	value, err := e.Get(wire.ManifestKey())
	if value == nil || err != nil {
		return m, false, err
	}
	m, err = wire.ParseManifest(value)
	return m, err == nil, err
}

// WindowsOf finds the encoding of a step's windows.
func WindowsOf(step wire.Step) element.WindowCoder { return windowsOf(step.Windowing) }

// ParseCell takes apart the description of a user's state. Either type is nil if its kind has none.
func ParseCell(description string) (kind string, key, value *schema.Type) {
	cell := parseCell(description)
	return cell.kind, cell.key, cell.value
}
