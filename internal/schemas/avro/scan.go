package avro

import (
	"encoding/binary"
	"errors"
	"fmt"
	"unicode/utf8"

	"github.com/weirstream/weir/internal/schemas/codec"
)

// A payload may have this many values. A null or a record takes no bytes of its own, so its length is no bound.
const freeValues, valuesAByte = 100_000, 4

var (
	errShort    = errors.New("it is too short: it ends within a value")
	errTooMany  = fmt.Errorf("it has more values than the limit of %d and %d for each byte", freeValues, valuesAByte)
	errTooDeep  = fmt.Errorf("it is nested more than %d levels deep, which is the limit of recursion", codec.MostNesting)
	errNotText  = errors.New("it has a string that is not UTF-8")
	errBadBlock = errors.New("a block of an array or a map is not of the size that it claims")
)

// scan goes over a payload and allocates nothing. The library makes room for all the items that an array claims,
// and each of many nested arrays may claim the same bytes. So it is given only payloads whose items are all there.
type scan struct {
	rest       []byte
	valuesLeft int
	needsUTF8  bool
}

// checkRead refuses a payload that must not be decoded.
func (l *layout) checkRead(payload []byte) error { return l.check(payload, false) }

// checkWritten also refuses a string that other languages would fail at, or change.
func (l *layout) checkWritten(payload []byte) error { return l.check(payload, true) }

func (l *layout) check(payload []byte, needsUTF8 bool) error {
	s := scan{payload, freeValues + valuesAByte*len(payload), needsUTF8}
	err := s.value(l, 0)
	if err == nil && len(s.rest) > 0 {
		return fmt.Errorf("the value ends at byte %d of %d, so it may have been written with another schema", len(payload)-len(s.rest), len(payload))
	}
	return err
}

func (s *scan) value(l *layout, depth int) (err error) {
	s.valuesLeft--
	switch {
	case s.valuesLeft < 0:
		return errTooMany
	case depth > codec.MostNesting:
		return errTooDeep
	}
	switch l.kind {
	case wireFixed:
		if len(s.rest) < l.size {
			return errShort
		}
		s.rest, err = s.rest[l.size:], l.lostNull
	case wireVarint:
		_, err = s.number()
	case wireBytes, wireString:
		err = s.bytes(l.kind == wireString)
	case wireRecord:
		for i := 0; i < len(l.parts) && err == nil; i++ {
			err = s.value(l.parts[i], depth+1)
		}
	case wireUnion:
		err = s.branch(l, depth)
	case wireArray, wireMap:
		for more := true; more && err == nil; {
			more, err = s.block(l, depth)
		}
	}
	return err
}

func (s *scan) number() (int64, error) {
	n, size := binary.Varint(s.rest)
	switch {
	case size == 0:
		return 0, errShort
	case size < 0:
		return 0, errors.New("it has a number of more than 64 bits")
	}
	s.rest = s.rest[size:]
	return n, nil
}

func (s *scan) bytes(isText bool) error {
	size, err := s.number()
	switch {
	case err != nil:
		return err
	case size < 0 || size > int64(len(s.rest)):
		return fmt.Errorf("it is too short: a value claims %d bytes, and %d are left", size, len(s.rest))
	case isText && s.needsUTF8 && !utf8.Valid(s.rest[:size]):
		return errNotText
	}
	s.rest = s.rest[size:]
	return nil
}

func (s *scan) branch(union *layout, depth int) error {
	index, err := s.number()
	if err != nil {
		return err
	}
	if index < 0 || index >= int64(len(union.parts)) {
		return fmt.Errorf("it names branch %d of a union that has %d", index, len(union.parts))
	}
	s.valuesLeft++ // The union and its branch are one value.
	return s.value(union.parts[index], depth)
}

// block passes one block of an array or a map, and reports whether another follows.
func (s *scan) block(l *layout, depth int) (more bool, err error) {
	count, err := s.number()
	hasSize, size := count < 0, int64(0)
	if hasSize {
		count = -count
		size, err = s.number()
	}
	if err == nil && (count < 0 || count > int64(s.valuesLeft)) {
		return false, fmt.Errorf("it claims %d items at once, so %w", count, errTooMany)
	}
	before := len(s.rest)
	for i := int64(0); i < count && err == nil; i++ {
		if l.kind == wireMap {
			err = s.bytes(true)
		}
		if err == nil {
			err = s.value(l.parts[0], depth+1)
		}
	}
	// The library skips a block by its size, and would go on at bytes that this scan took for something else.
	if err == nil && hasSize && size != int64(before-len(s.rest)) {
		err = errBadBlock
	}
	return count > 0, err
}
