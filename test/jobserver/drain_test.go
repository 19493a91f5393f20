package jobserver

import (
	"context"
	"math"
	"sync/atomic"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/sdf"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/io/rtrackers/offsetrange"
	jobpb "github.com/apache/beam/sdks/v2/go/pkg/beam/model/jobmanagement_v1"
	"github.com/google/go-cmp/cmp"

	"github.com/weirstream/weir/test/internal/harness"
	"github.com/weirstream/weir/test/internal/steps"
)

func init() { steps.Declare(twoMore{}) }

// twoMore is a Sequence that goes on for two more ints in a drain, as far as its limit allows.
type twoMore struct {
	steps.SequenceFn
	OnTruncate steps.Hook
}

// twoMoreInADrain adds that source. The function that it returns waits for its truncation.
func twoMoreInADrain(j *harness.Job, limitAtFirst int64) (ints beam.PCollection, limit *atomic.Int64, awaitTruncation func()) {
	source, limit := j.SequenceSource(math.MaxInt32)
	limit.Store(limitAtFirst)
	var truncated atomic.Bool
	fn := &twoMore{steps.SequenceFn{Sequence: source}, j.Hook(func(context.Context, any) { truncated.Store(true) })}
	return beam.ParDo(j.S, fn, beam.Impulse(j.S)), limit, func() { harness.Eventually(j.T, "the truncation", truncated.Load) }
}

func (f *twoMore) TruncateRestriction(ctx context.Context, rt *sdf.LockRTracker, _ []byte) offsetrange.Restriction {
	f.OnTruncate.Call(ctx, nil)
	start := rt.GetRestriction().(offsetrange.Restriction).Start
	return offsetrange.Restriction{Start: start, End: start + 2}
}

func (s submission) drain() jobpb.JobState_Enum {
	s.t.Helper()
	return must(s.api.Drain(s.t.Context(), &jobpb.DrainJobRequest{JobId: s.id}))(s.t).GetState()
}

func (s submission) wantStates(want ...string) {
	s.t.Helper()
	states := must(s.api.GetStateStream(s.t.Context(), &jobpb.GetJobStateRequest{JobId: s.id}))(s.t)
	var got []string
	for event, err := states.Recv(); err == nil; event, err = states.Recv() {
		got = append(got, event.GetState().String())
	}
	if diff := cmp.Diff(want, got); diff != "" {
		s.t.Errorf("states (-want +got):\n%s", diff)
	}
}

func TestADrainedJobTruncatesItsRestrictionsAndClosesItsWindows(t *testing.T) {
	j := harness.NewJob(t, 4)
	ints, limit, awaitTruncation := twoMoreInADrain(j, 10)
	j.ExpectAll(ints, steps.NumberTexts(12))
	j.Expect(beam.CombinePerKey(j.S, steps.Add, steps.Keyed(j.S, 1, steps.Fixed(j.S, time.Hour, ints))), "0: 66")
	s, options := startServer(j), pipelineOptions{"application_id": j.Opts.ApplicationID}
	first := s.submit(j.P, options)
	harness.Eventually(t, "a commit", func() bool { return len(harness.Counters(first, "expect0")) == 10 })

	// The limit keeps the job from ending, so a cancel comes in the middle of the drain.
	if state := first.drain(); state != jobpb.JobState_DRAINING {
		t.Errorf("the answer to a drain is %v", state)
	}
	awaitTruncation()
	first.cancel()
	first.wantStates("STARTING", "RUNNING", "DRAINING", "CANCELLING", "CANCELLED")
	limit.Store(math.MaxInt32)
	second := s.submit(j.P, options)
	second.await(jobpb.JobState_DRAINED)
	second.wantStates("STARTING", "RUNNING", "DRAINING", "DRAINED")
	j.Check(second)
}

func TestAJobCanBeDrainedAsSoonAsItIsSubmitted(t *testing.T) {
	j := harness.NewJob(t, 4)
	ints, limit, awaitTruncation := twoMoreInADrain(j, 0)
	j.Expect(ints, "0", "1")
	job := startServer(j).submit(j.P, nil)
	job.drain()
	awaitTruncation()
	limit.Store(math.MaxInt32)
	job.await(jobpb.JobState_DRAINED)
	job.wantStates("STARTING", "RUNNING", "DRAINING", "DRAINED")
	if state := job.drain(); state != jobpb.JobState_DRAINED {
		t.Errorf("the answer to a second drain is %v", state)
	}
	j.Check(job)
}

func TestADrainLeavesAJobThatIsDoneAsItIs(t *testing.T) {
	j := harness.NewJob(t, 1)
	steps.Numbers(j.S, 1)
	if state := startServer(j).submit(j.P, nil).done().drain(); state != jobpb.JobState_DONE {
		t.Errorf("the answer to a drain is %v", state)
	}
}
