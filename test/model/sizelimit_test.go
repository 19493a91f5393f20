package model

import (
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/state"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/test/internal/harness"
	"github.com/weirstream/weir/test/internal/steps"
)

func init() { steps.Declare(keepBlob{}, sizeThenZero) }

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
	j := harness.NewJob(t, 4)
	blobs := beam.AddFixedKey(j.S, beam.ParDo(j.S, blobOf, beam.Create(j.S, largest)))
	j.Expect(beam.ParDo(j.S, checksumGroup, beam.GroupByKey(j.S, blobs)), checksum(blobOf(largest)))
	j.Run()
}

func TestAStateValueOf64MiBIsRestoredFromTheChangelog(t *testing.T) {
	j := harness.NewJob(t, 4)
	ints, limit := j.Sequence(2)
	j.Expect(beam.ParDo(j.S, &keepBlob{state.MakeValueState[[]byte]("blob")}, beam.ParDo(j.S, sizeThenZero, ints)), checksum(blobOf(largest)))
	limit.Store(1)
	stop := j.Stream()
	stored := 0
	j.Broker.AwaitCommitted(j.StateTopic(), func(r *kgo.Record) bool {
		stored += len(r.Value)
		return stored >= largest
	})
	stop()
	limit.Store(2)
	j.Run()
}

func TestAStateValueOverTheLimitFailsItsStep(t *testing.T) {
	j := harness.NewJob(t, 1)
	beam.ParDo(j.S.Scope("Hoard"), &keepBlob{state.MakeValueState[[]byte]("blob")}, events(j.S, event{Value: 65<<20 + 1}))
	j.Fails(`weir: step "Hoard/`, "the limit is 65 MiB")
}
