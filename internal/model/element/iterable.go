package element

import (
	"encoding/binary"
	"math"
)

// In Beam's iterable encoding a count of -1 starts a series of blocks, and a
// block size of -1 says that the runner serves the rest under a token.
const (
	unknownCount = math.MaxUint32
	tokenFollows = math.MaxUint64
)

// CountSize is the length of what AppendCount appends.
const CountSize = 4

// AppendCount starts an iterable whose count values follow in line.
func AppendCount(dst []byte, count int64) []byte {
	return binary.BigEndian.AppendUint32(dst, uint32(count))
}

// AppendToken appends an iterable whose values the SDK fetches from the runner with token.
func AppendToken(dst, token []byte) []byte {
	dst = binary.BigEndian.AppendUint32(dst, unknownCount)
	dst = binary.AppendUvarint(dst, tokenFollows)
	return append(binary.AppendUvarint(dst, uint64(len(token))), token...)
}

// Token returns the token of an iterable that AppendToken wrote.
func Token(iterable []byte) ([]byte, bool) {
	if len(iterable) < 4 || binary.BigEndian.Uint32(iterable) != unknownCount {
		return nil, false
	}
	marker, rest, ok := uvarint(iterable[4:])
	if !ok || marker != tokenFollows {
		return nil, false
	}
	size, token, ok := uvarint(rest)
	return token, ok && size == uint64(len(token))
}

// Items takes apart the iterable that b starts with, whose values are all in line and have the coder c.
func (c *Coder) Items(b []byte) (items [][]byte, rest []byte, err error) {
	if len(b) < CountSize {
		return nil, nil, ErrMalformed
	}
	count, rest := uint64(binary.BigEndian.Uint32(b)), b[CountSize:]
	for inBlocks := count == unknownCount; ; {
		ok := true
		if inBlocks {
			count, rest, ok = uvarint(rest)
		}
		if !ok || count > uint64(len(b)) {
			return nil, nil, ErrMalformed
		}
		for range count {
			var item []byte
			if item, rest, err = c.Split(rest); err != nil {
				return nil, nil, err
			}
			items = append(items, item)
		}
		if !inBlocks || count == 0 {
			return items, rest, nil
		}
	}
}
