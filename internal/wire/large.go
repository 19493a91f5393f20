package wire

import "encoding/binary"

// LargeKey is the key of the Pieces of a value that is too large for one record.
type LargeKey struct {
	// Of is the value's own key.
	Of []byte
}

// Append appends the key.
func (k LargeKey) Append(dst []byte) []byte {
	return append(append(orNew(dst, 1+len(k.Of)), byte(SpaceLarge)), k.Of...)
}

// ParseLargeKey reads a LargeKey.
func ParseLargeKey(key []byte) (LargeKey, error) {
	r := NewReader(key)
	r.space(SpaceLarge)
	k := LargeKey{r.Rest()}
	return k, r.damage("key")
}

// Pieces is the number of pieces of a large value.
type Pieces uint32

// Append appends the value.
func (n Pieces) Append(dst []byte) []byte { return binary.BigEndian.AppendUint32(dst, uint32(n)) }

// ParsePieces reads Pieces.
func ParsePieces(value []byte) (Pieces, error) {
	r := NewReader(value)
	n := Pieces(r.Uint32())
	return n, r.damage("large value")
}

// PieceKey is the key of one piece of a large value. The value is the piece's bytes.
type PieceKey struct {
	// Of is the large value's own key.
	Of    []byte
	Index uint32
}

const pieceIndexSize = 4

// Append appends the key.
func (k PieceKey) Append(dst []byte) []byte {
	dst = append(orNew(dst, 1+len(k.Of)+pieceIndexSize), byte(SpaceLargePart))
	return binary.BigEndian.AppendUint32(append(dst, k.Of...), k.Index)
}

// ParsePieceKey reads a PieceKey.
func ParsePieceKey(key []byte) (PieceKey, error) {
	r := NewReader(key)
	r.space(SpaceLargePart)
	k := PieceKey{r.Fixed(max(r.left(), pieceIndexSize) - pieceIndexSize), r.Uint32()}
	return k, r.damage("key")
}
