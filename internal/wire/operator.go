package wire

import "github.com/weirstream/weir/internal/model/watermark"

// ProgressKey is the key of an operator's Marks.
type ProgressKey struct{ Operator uint32 }

// Append appends the key.
func (k ProgressKey) Append(dst []byte) []byte { return SpaceProgress.appendPrefix(dst, k.Operator, 0) }

// ParseProgressKey reads a ProgressKey.
func ParseProgressKey(key []byte) (ProgressKey, error) {
	r := NewReader(key)
	k := ProgressKey{r.prefix(SpaceProgress)}
	return k, r.damage("key")
}

// Marks is the snapshot of a watermark.Tracker.
type Marks []watermark.Mark

// Append appends the value.
func (marks Marks) Append(dst []byte) []byte {
	for _, m := range marks {
		dst = appendMark(dst, m)
	}
	return dst
}

// ParseMarks reads Marks.
func ParseMarks(value []byte) (Marks, error) {
	var marks Marks
	r := NewReader(value)
	for r.More() {
		marks = append(marks, r.mark())
	}
	return marks, r.damage("watermarks")
}

// OperatorKey is the key of a KafkaRead, of a TestStream, of the byte 1 for a lookup that parks its elements,
// or of the Marks of a shuffle's sending side. The operator's kind in the manifest says which.
type OperatorKey struct{ Operator uint32 }

// Append appends the key.
func (k OperatorKey) Append(dst []byte) []byte { return SpaceOperator.appendPrefix(dst, k.Operator, 0) }

// ParseOperatorKey reads an OperatorKey.
func ParseOperatorKey(key []byte) (OperatorKey, error) {
	r := NewReader(key)
	k := OperatorKey{r.prefix(SpaceOperator)}
	return k, r.damage("key")
}
