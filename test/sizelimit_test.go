package test

import (
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/state"
	"github.com/twmb/franz-go/pkg/kgo"
)

func init() { declare(keepBlob{}, sizeThenZero) }

const largest = 64 << 20

// keepBlob stores a blob of the size that it is given. For the size 0, it emits the stored one's checksum.
type keepBlob struct{ Blob state.Value[[]byte] }

func (f *keepBlob) ProcessElement(sp state.Provider, _ string, size int, emit func(string)) error {
	if size > 0 {
		return f.Blob.Write(sp, blobOf(size))
	}
	blob, _, err := f.Blob.Read(sp)
	emit(checksum(blob))
	return err
}

func sizeThenZero(n int) (string, int) { return "a", (1 - n) * largest }

func TestAnElementOf64MiBCrossesAShuffle(t *testing.T) {
	j := newJob(t, 4)
	blobs := beam.AddFixedKey(j.s, beam.ParDo(j.s, blobOf, beam.Create(j.s, largest)))
	j.expect(beam.ParDo(j.s, checksumGroup, beam.GroupByKey(j.s, blobs)), checksum(blobOf(largest)))
	j.run()
}

func TestAStateValueOf64MiBIsRestoredFromTheChangelog(t *testing.T) {
	j := newJob(t, 4)
	ints, flow := j.drip(2)
	j.expect(beam.ParDo(j.s, &keepBlob{state.MakeValueState[[]byte]("blob")}, beam.ParDo(j.s, sizeThenZero, ints)), checksum(blobOf(largest)))
	flow.Store(1)
	stop := j.stream()
	stored := 0
	j.broker.awaitCommitted(j.stateTopic(), func(r *kgo.Record) bool {
		stored += len(r.Value)
		return stored >= largest
	})
	stop()
	flow.Store(2)
	j.run()
}

func TestAStateValueOverTheLimitFailsItsStep(t *testing.T) {
	j := newJob(t, 1)
	beam.ParDo(j.s.Scope("Hoard"), &keepBlob{state.MakeValueState[[]byte]("blob")}, events(j.s, event{Value: 65<<20 + 1}))
	j.fails(`weir: step "Hoard/`, "the limit is 65 MiB")
}
