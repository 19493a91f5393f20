package wire

import (
	"cmp"
	"encoding/binary"
	"hash/crc32"
	"slices"
)

// countsVersion is apart from Version, since no pipeline depends on the counts.
const countsVersion = 1

// CountsKey returns the key of a slot's Counts.
func CountsKey() []byte { return []byte{byte(SpaceCounts)} }

// Counts has how many elements each step has had in one slot, in the order of their ids.
// They share one entry, because most change in every epoch.
type Counts []StepCount

// StepCount is that of the step with a CountID.
type StepCount struct {
	ID    uint32
	Count int64
}

// CountID stands for the name under which the status page shows a step.
func CountID(name string) uint32 { return crc32.ChecksumIEEE([]byte(name)) }

func (c Counts) find(id uint32) (int, bool) {
	return slices.BinarySearchFunc(c, id, func(s StepCount, id uint32) int { return cmp.Compare(s.ID, id) })
}

// Of returns a step's count.
func (c Counts) Of(id uint32) int64 {
	if i, found := c.find(id); found {
		return c[i].Count
	}
	return 0
}

// Add adds to a step's count.
func (c *Counts) Add(id uint32, count int64) {
	i, found := c.find(id)
	if !found {
		*c = slices.Insert(*c, i, StepCount{ID: id})
	}
	(*c)[i].Count += count
}

// Append appends the value.
func (c Counts) Append(dst []byte) []byte {
	dst = append(orNew(dst, 1+12*len(c)), countsVersion)
	for _, s := range c {
		dst = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint32(dst, s.ID), uint64(s.Count))
	}
	return dst
}

// ParseCounts reads Counts. No value, or one of another version, has none.
func ParseCounts(value []byte) (c Counts, err error) {
	r := NewReader(value)
	if r.Byte() != countsVersion {
		return nil, nil
	}
	for r.More() {
		c.Add(r.Uint32(), int64(r.Uint64()))
	}
	return c, r.damage("counts")
}
