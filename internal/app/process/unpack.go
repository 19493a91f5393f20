package process

import (
	"encoding/binary"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/internal/kafka/conn"
)

// errPostponed refuses to unpack a batch for now. The client then keeps
// the partition's earlier batches, and fetches again from this one.
var errPostponed = errors.New("there is no room for the batch yet")

const (
	// unpackPatience bounds a wait that nothing can cancel. The slot that would make room may itself be waiting for the client.
	unpackPatience = 500 * time.Millisecond
	// largestPooled keeps the pool from holding on to large batches, which the budget no longer counts there.
	largestPooled = 4 << 20
)

// OnBrokerRead implements kgo.HookBrokerRead.
func (m *fetchMeter) OnBrokerRead(_ kgo.BrokerMetadata, key int16, _ int, _, _ time.Duration, _ error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.answered = m.answered || key == kmsg.Fetch.Int16()
}

// Decompress implements kgo.Decompressor. It unpacks no more for one poll than twice its share, which
// a fetch's limit soon learns to stay under. But it takes a batch of every answer, so that no broker starves another.
func (m *fetchMeter) Decompress(packed []byte, codec kgo.CompressionCodecType) (batch []byte, err error) {
	share := m.memory.shares().Poll
	m.mu.Lock()
	first := m.answered
	full := m.unpacked > 2*share && !first
	m.answered = false
	m.mu.Unlock()
	if full {
		return nil, m.postpone()
	}
	if batch, err = m.usual.Decompress(packed, codec); err != nil {
		return nil, err
	}
	m.mu.Lock()
	m.unpacked, m.lastPacked, m.lastUnpacked = m.unpacked+cap(batch), len(packed), len(batch)
	m.mu.Unlock()

	size := len(batch)
	if m.gate == nil || size <= share {
		return batch, nil
	}
	if len(packed) > share {
		// Its answer is inside the gate, and would wait for itself.
		m.gate.force(size)
		m.arrived(size)
		return batch, nil
	}
	t := m.ask(size)
	if !closed(t.entered) {
		// Only unpacking tells a batch's size. It is done twice, so that a reader that waits holds nothing.
		m.PutDecompressBytes(batch)
		// A wait for a later batch of an answer would keep those before it from the slot.
		if !first || !enters(t) {
			m.keep(t)
			return nil, m.postpone()
		}
		batch, err = m.usual.Decompress(packed, codec)
	}
	m.arrived(size)
	return batch, err
}

func enters(t *turn) bool {
	select {
	case <-t.entered:
		return true
	case <-time.After(unpackPatience):
		return false
	}
}

func (m *fetchMeter) postpone() error {
	m.postponed.Store(true)
	return errPostponed
}

// backoff lets a postponed partition be in the very next fetch. One without it could wait for seconds on the partitions that are drained.
func (m *fetchMeter) backoff(retry int) time.Duration {
	if m.postponed.Swap(false) {
		return 0
	}
	return conn.Backoff(retry)
}

// GetDecompressBytes implements kgo.PoolDecompressBytes. A guess that is too small costs several copies of the batch.
func (m *fetchMeter) GetDecompressBytes(packed []byte, codec kgo.CompressionCodecType) []byte {
	size := min(4*len(packed), len(packed)+largestPooled)
	m.mu.Lock()
	if len(packed) > m.lastPacked/2 && len(packed) < 2*m.lastPacked {
		const readAhead = 1 << 10
		size = max(size, m.lastUnpacked+readAhead)
	}
	m.mu.Unlock()
	if n, read := binary.Uvarint(packed); codec == kgo.CodecSnappy && read > 0 && n > uint64(len(packed)) && n < uint64(32*len(packed)) {
		size = int(n) // A plain Snappy block starts with its length.
	}
	if size > largestPooled {
		return make([]byte, 0, size)
	}
	return unpackedBytes.get(size)
}

// PutDecompressBytes implements kgo.PoolDecompressBytes.
func (*fetchMeter) PutDecompressBytes(b []byte) {
	if cap(b) <= largestPooled {
		unpackedBytes.put(b)
	}
}
