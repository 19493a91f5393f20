package wire

import (
	"encoding/binary"
	"errors"
)

// Space is the first byte of a state key, and says what the entry is. The keys
// of upper-case spaces can be scanned in order; the others are only looked up.
type Space byte

// The spaces of a slot's state. Most keys continue with an operator's id.
const (
	SpaceManifest     Space = 'm' // the application's manifest
	SpaceSlot         Space = 's' // inbox position, flow control and the id counter
	SpaceBacklogs     Space = 'b' // where the input is that stages have had no time for
	SpaceDrain        Space = 'e' // that the application is to drain, and so to end
	SpaceDone         Space = 'd' // a slot that has finished: its metrics
	SpacePart         Space = 'p' // the first parts of a large element that is arriving
	SpaceProgress     Space = 'w' // an operator's watermarks
	SpaceOperator     Space = 'o' // what little else an operator remembers
	SpaceCounts       Space = 'n' // how many elements each step has had
	SpaceChunk        Space = 'c' // a piece of a bag
	SpaceLargePart    Space = 'l' // a piece of a value that is too large for one record
	SpaceLarge        Space = 'L' // how many pieces such a value has
	SpaceMetric       Space = 'N' // a metric's total in this slot
	SpaceGroup        Space = 'G' // a key's values in one window of a GroupByKey
	SpaceSide         Space = 'V' // a side input's values in one window
	SpaceWaiting      Space = 'Q' // main input that waits for its side inputs
	SpaceWork         Space = 'R' // a restriction of a splittable DoFn
	SpaceSessions     Space = 'a' // a key's windows, if they merge
	SpaceOlderSession Space = 'A' // a session window for which that list had no room
	SpaceGlobalUser   Space = 'u' // user state of the global window
	SpaceUser         Space = 'U' // other user state, and the entries of maps, sets and ordered lists
	SpaceTimer        Space = 'T' // a timer or a trigger's alarm, by its time
	SpaceTimerName    Space = 't' // a timer's place in that queue
	SpaceHold         Space = 'H' // a hold on an operator's watermark
)

// Ordered reports whether key is in a space that can be scanned.
func Ordered[B []byte | string](key B) bool { return key[0] >= 'A' && key[0] <= 'Z' }

// PrefixSize is the length of the space and the operator or slot that most keys start with.
const PrefixSize = 5

// appendPrefix starts a key, of which rest bytes are still to come.
func (s Space) appendPrefix(dst []byte, owner uint32, rest int) []byte {
	return binary.BigEndian.AppendUint32(append(orNew(dst, PrefixSize+rest), byte(s)), owner)
}

// OperatorOf returns the operator of a key in one of the spaces in which operators keep their elements, state and timers.
func OperatorOf(key []byte) (operator uint32, ok bool) {
	switch Space(key[0]) {
	case SpaceGroup, SpaceSide, SpaceWaiting, SpaceWork, SpaceSessions, SpaceOlderSession, SpaceGlobalUser, SpaceUser, SpaceTimer, SpaceTimerName, SpaceHold:
		r := NewReader(key[1:])
		return r.Uint32(), r.Err() == nil
	default:
		return 0, false
	}
}

// space reads the first byte of a key, and fails unless it is want.
func (r *Reader) space(want Space) {
	if Space(r.Byte()) != want {
		r.fail()
	}
}

// prefix reads what appendPrefix wrote, and returns the operator or slot.
func (r *Reader) prefix(want Space) uint32 {
	r.space(want)
	return r.Uint32()
}

// Range returns the bounds of all keys of the space.
func (s Space) Range() (lo, hi []byte) { return []byte{byte(s)}, []byte{byte(s) + 1} }

// After returns the first key that is greater than every key that starts with prefix.
func After(prefix []byte) []byte {
	for i := len(prefix) - 1; i >= 0; i-- {
		if prefix[i] != 0xff {
			return append(prefix[:i:i], prefix[i]+1)
		}
	}
	panic("wire: a key starts with its space, which is a letter")
}

// AppendChange appends the value of a record of the state topic. A deletion has no value at all.
func AppendChange(dst, value []byte) []byte { return append(append(dst, Version), value...) }

// ParseChange checks a record of the state topic and returns the entry's value, nil for a deletion.
func ParseChange(key, record []byte) ([]byte, error) {
	switch {
	case len(key) == 0 || key[0] < 'A' || key[0] > 'z' || record != nil && len(record) == 0:
		return nil, errors.New("it is not a Weir state record")
	case record == nil:
		return nil, nil
	case record[0] != Version:
		return nil, unknownVersion(int(record[0]))
	}
	return record[1:], nil
}
