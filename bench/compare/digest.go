//go:build linux

package main

import (
	"encoding/binary"
	"fmt"

	"github.com/cespare/xxhash/v2"
)

// digest stands for a multiset of results: their number, and the sum of their hashes.
// It ignores order, but no loss, repeat or change, and millions of results take no memory.
type digest struct {
	count int
	sum   uint64
}

func hashOf(key, value []byte) uint64 {
	var h xxhash.Digest
	h.Reset()
	var length [4]byte
	binary.BigEndian.PutUint32(length[:], uint32(len(key)))
	for _, part := range [...][]byte{length[:], key, value} {
		_, _ = h.Write(part) // It never fails.
	}
	return h.Sum64()
}

func (d *digest) add(key, value []byte) { d.merge(digest{1, hashOf(key, value)}) }

func (d *digest) merge(other digest) {
	d.count += other.count
	d.sum += other.sum
}

func (d digest) check(what string, want digest) error {
	switch {
	case d.count != want.count:
		return fmt.Errorf("wrong output: %s has %d results, not %d", what, d.count, want.count)
	case d != want:
		return fmt.Errorf("wrong output: %s has the expected number of results, %d, but not the expected content", what, d.count)
	}
	return nil
}
