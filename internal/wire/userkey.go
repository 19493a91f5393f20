package wire

import (
	"crypto/sha256"
	"encoding/binary"
)

// A user's key may be as large as an element, which a Kafka key may not.
const longestInlineKey = 512

// UserKey is a user's encoded key, map key or timer tag within a state key.
// A long one is stored as its digest, and that is all that parsing gives back.
type UserKey struct {
	// Bytes is the key or, if IsDigest is set, its SHA-256.
	Bytes    []byte
	IsDigest bool
}

// LongKey returns key if a state key has only its digest, and otherwise nil.
// The entry's value must hold such a key, if it is needed again.
func LongKey(key []byte) []byte {
	if len(key) > longestInlineKey {
		return key
	}
	return nil
}

// Or returns the user's key, given the long key of the entry's value.
func (k UserKey) Or(longKey []byte) []byte {
	if k.IsDigest {
		return longKey
	}
	return k.Bytes
}

// room is at least the size of what appendTo appends.
func (k UserKey) room() int { return 2 + min(len(k.Bytes), longestInlineKey) }

func (k UserKey) appendTo(dst []byte) []byte {
	switch {
	case k.IsDigest:
		return append(append(dst, 0), k.Bytes...)
	case len(k.Bytes) > longestInlineKey:
		digest := sha256.Sum256(k.Bytes)
		return append(append(dst, 0), digest[:]...)
	}
	return append(binary.AppendUvarint(dst, uint64(len(k.Bytes))+1), k.Bytes...)
}

func (r *Reader) userKey() UserKey {
	if size := r.Uvarint(); size > 0 {
		return UserKey{Bytes: r.Fixed(size - 1)}
	}
	return UserKey{Bytes: r.Fixed(sha256.Size), IsDigest: true}
}

// UserKeyAfter reads the user's key with which a state key continues prefix:
// the entry of a CellKey, or the key of a SideKey.
func UserKeyAfter(prefix, key []byte) (UserKey, error) {
	r := NewReader(key)
	r.Fixed(uint64(len(prefix)))
	k := r.userKey()
	return k, r.damage("key")
}
