package sim_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/mtime"
	beamwindow "github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/sdf"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/io/rtrackers/offsetrange"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/transforms/stats"
	"github.com/google/go-cmp/cmp"

	"github.com/weirstream/weir/internal/engine/sim"
)

func init() {
	register.DoFn4x0[*sdf.TimestampObservingWatermarkEstimator, *sdf.LockRTracker, []byte, func(beam.EventTime, int64)](&numbersFn{})
	register.Function1x2(byRemainder)
	register.Function2x2(toOneKey)
	register.Function3x1(describeSum)
	register.Function4x1(describeShare)
	register.Emitter2[beam.EventTime, int64]()
	register.Iter1[int64]()
}

// numbersFn emits 0 to Count-1, each at as many milliseconds, from Parts restrictions.
type numbersFn struct{ Count, Parts int64 }

func (fn *numbersFn) CreateInitialRestriction([]byte) offsetrange.Restriction {
	return offsetrange.Restriction{End: fn.Count}
}

func (fn *numbersFn) SplitRestriction(_ []byte, r offsetrange.Restriction) []offsetrange.Restriction {
	return r.EvenSplits(fn.Parts)
}

func (*numbersFn) RestrictionSize(_ []byte, r offsetrange.Restriction) float64 { return r.Size() }

func (*numbersFn) CreateTracker(r offsetrange.Restriction) *sdf.LockRTracker {
	return sdf.NewLockRTracker(offsetrange.NewTracker(r))
}

func (*numbersFn) CreateWatermarkEstimator() *sdf.TimestampObservingWatermarkEstimator {
	return &sdf.TimestampObservingWatermarkEstimator{}
}

func (*numbersFn) ProcessElement(_ *sdf.TimestampObservingWatermarkEstimator, rt *sdf.LockRTracker, _ []byte, emit func(beam.EventTime, int64)) {
	for n := rt.GetRestriction().(offsetrange.Restriction).Start; rt.TryClaim(n); n++ {
		emit(mtime.Time(n), n)
	}
}

func numbers(s beam.Scope, count, parts int64) beam.PCollection {
	return beam.ParDo(s, &numbersFn{Count: count, Parts: parts}, beam.Impulse(s))
}

func byRemainder(n int64) (int64, int64) { return n % 7, n }
func toOneKey(_, n int64) (int64, int64) { return 0, n }

func describeSum(w beam.Window, _ int64, next func(*int64) bool) string {
	var count, sum int64
	for n := int64(0); next(&n); count++ {
		sum += n
	}
	return fmt.Sprintf("%d: %d of %d", w.MaxTimestamp()+1, sum, count)
}

func describeShare(w beam.Window, key, sum, total int64) string {
	return fmt.Sprintf("%d: key %d has %d of %d", w.MaxTimestamp()+1, key, sum, total)
}

// workload has a splittable source, a Flatten with a shared input, two chained aggregations and a side input.
func workload(s beam.Scope) {
	all := numbers(s.Scope("numbers"), 200, 3)
	twice := beam.Flatten(s, all, beam.Reshuffle(s, all))
	windowed := beam.WindowInto(s, beamwindow.NewFixedWindows(50*time.Millisecond), twice)
	sums := stats.SumPerKey(s.Scope("sums"), beam.ParDo(s, byRemainder, windowed))

	wide := beam.WindowInto(s, beamwindow.NewFixedWindows(100*time.Millisecond), beam.ParDo(s, toOneKey, sums))
	see(s, "totals", beam.ParDo(s, describeSum, beam.GroupByKey(s, wide)))
	see(s, "shares", beam.ParDo(s, describeShare, sums, beam.SideInput{Input: stats.Sum(s.Scope("total"), windowed)}))
}

func wantOfWorkload() (totals, shares counts) {
	totals, shares = counts{"100: 9900 of 14": 1, "200: 29900 of 14": 1}, counts{}
	for end := int64(50); end <= 200; end += 50 {
		var sums [7]int64
		var total int64
		for n := end - 50; n < end; n++ {
			sums[n%7] += 2 * n
			total += 2 * n
		}
		for key, sum := range sums {
			shares[fmt.Sprintf("%d: key %d has %d of %d", end, key, sum, total)] = 1
		}
	}
	return totals, shares
}

func TestCrashesAndReorderingChangeNoResult(t *testing.T) {
	totals, shares := wantOfWorkload()
	underFaults(t, marshal(t, workload), 150, "GQRHp", map[string]counts{"totals": totals, "shares": shares, "weir.runner": {}})
}

func TestSourcesPauseForAStalledSlot(t *testing.T) {
	const limit, budget, count = 64 << 10, 8 << 10, 100_000
	graph := planOf(t, marshal(t, func(s beam.Scope) {
		// The numbers start only after the first tick, when every slot has been heard from.
		start := beam.ParDo(s, toBytes, source(s, "start", 1, tick{}, tick{Emit: []string{""}}))
		all := beam.Reshuffle(s, beam.ParDo(s, &numbersFn{Count: count, Parts: 8}, start))
		see(s, "sum", beam.ParDo(s, describeSum, beam.GroupByKey(s, beam.ParDo(s, toOneKey, beam.ParDo(s, byRemainder, all)))))
	}))
	sawBacklog := false
	for stalled := range 4 {
		w := world{t, sim.New(sim.Config{Plan: graph, Harness: inProcess, Slots: 4, Budget: budget, InboxLimit: limit})}
		must(t, w.Settle(t.Context()))
		w.tick(stalled)
		// Unpaused, the sources would leave the slot about 500 KiB.
		if backlog := w.Backlog(stalled); backlog > 2*limit {
			t.Fatalf("stalled slot %d has a backlog of %d bytes", stalled, backlog)
		} else if backlog > limit/4 {
			sawBacklog = true
		}
		result, err := w.Cluster.Run(t.Context(), 1, 0)
		must(t, err)
		want := counts{fmt.Sprintf("%d: %d of %d", mtime.EndOfGlobalWindowTime+1, count*(count-1)/2, count): 1}
		if diff := cmp.Diff(want, seen(result, "sum")); diff != "" {
			t.Fatalf("(-want +got):\n%s", diff)
		}
	}
	if !sawBacklog {
		t.Fatal("no stalled slot was ever sent anything")
	}
}

func TestLateElementsAreDroppedAndCounted(t *testing.T) {
	scenario(t, func(t *testing.T, slots int) {
		w := newWorld(t, marshal(t, func(s beam.Scope) {
			a := source(s, "a", slots, tick{[]string{"a"}, 20}, tick{nil, 0}, tick{[]string{"b", "c"}, 30})
			see(s, "groups", beam.ParDo(s, joinGroup, grouped(s, a)))
		}), sim.Config{Slots: slots})
		w.tick()
		w.tick()
		w.wantSeen("groups", counts{"10:a": 1})
		w.wantSeen("weir.runner", counts{"dropped_late": 2})
	})
}
