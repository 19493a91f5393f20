package harness

import (
	"context"
	"sync/atomic"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/testing/teststream"

	"github.com/weirstream/weir/test/internal/script"
	"github.com/weirstream/weir/test/internal/steps"
)

// Sequence is an unbounded source of the ints below n, each at its own second, with
// the watermark at the next. It emits only those below limit, which starts at n.
func (j *Job) Sequence(n int) (ints beam.PCollection, limit *atomic.Int64) {
	source, limit := j.SequenceSource(n)
	return beam.ParDo(j.S, &steps.SequenceFn{Sequence: source}, beam.Impulse(j.S)), limit
}

// SequenceSource is the part of Sequence that a source with another watermark estimator embeds.
func (j *Job) SequenceSource(n int) (_ steps.Sequence, limit *atomic.Int64) {
	limit = new(atomic.Int64)
	limit.Store(int64(n))
	return steps.Sequence{
		Offsets: steps.Offsets{N: int64(n), Splits: 1},
		Limit:   j.Hook(func(_ context.Context, out any) { *out.(*int64) = limit.Load() }),
	}, limit
}

// Play is a KV<string,int> from a TestStream, which ends after the last event.
func (j *Job) Play(events ...script.Event) beam.PCollection {
	return beam.ParDo(j.S, steps.EmitAtItsTime, j.TestStream(events...))
}

// TestStream is the elements of a TestStream as they are.
func (j *Job) TestStream(events ...script.Event) beam.PCollection {
	j.T.Helper()
	config := teststream.NewConfig()
	for _, event := range events {
		if err := event(&config); err != nil {
			j.T.Fatal(err)
		}
	}
	return teststream.Create(j.S, config)
}
