//go:build linux

package main

import (
	"context"
	"reflect"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/sdf"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/io/rtrackers/offsetrange"
)

func init() {
	beam.RegisterType(reflect.TypeFor[generate]())
	beam.RegisterFunction(tally)
}

// load is the numbers below values, under one key, spread evenly over a window
// for each group. The source is bounded, so all the windows close at once.
type load struct {
	values, groups int64
	// stall puts a kilobyte for each value through a shuffle, behind which one slot stands still for this long.
	stall time.Duration
}

var loads = map[string]load{
	"values":  {values: 10_000_000, groups: 1},
	"windows": {values: 1_000_000, groups: 1_000_000},
	"stall":   {values: 2_000_000, groups: 1, stall: 30 * time.Second},
}

func (l load) build(s beam.Scope) {
	pairs := beam.ParDo(s, &generate{Seconds: l.groups}, beam.Create(s, l.values))
	if l.stall > 0 {
		pairs = beam.ParDo(s, &standStill{For: l.stall}, beam.Reshuffle(s, beam.ParDo(s, pad, pairs)))
	}
	beam.ParDo0(s, tally, beam.GroupByKey(s, beam.WindowInto(s, window.NewFixedWindows(time.Second), pairs)))
}

// generate emits the numbers below its input. It is splittable so that the runner can commit as it goes.
type generate struct{ Seconds int64 }

func (*generate) CreateInitialRestriction(n int64) offsetrange.Restriction {
	return offsetrange.Restriction{End: n}
}

func (*generate) SplitRestriction(_ int64, whole offsetrange.Restriction) []offsetrange.Restriction {
	return whole.EvenSplits(4)
}

func (*generate) RestrictionSize(_ int64, r offsetrange.Restriction) float64 { return r.Size() }

func (*generate) CreateTracker(r offsetrange.Restriction) *sdf.LockRTracker {
	return sdf.NewLockRTracker(offsetrange.NewTracker(r))
}

func (f *generate) ProcessElement(rt *sdf.LockRTracker, _ int64, emit func(beam.EventTime, string, int64)) {
	for i := rt.GetRestriction().(offsetrange.Restriction).Start; rt.TryClaim(i); i++ {
		emit(beam.EventTime(i%f.Seconds*1000), "key", i)
	}
}

var (
	groupCount = beam.NewCounter("limits", "groups")
	valueCount = beam.NewCounter("limits", "values")
	valueSum   = beam.NewCounter("limits", "sum")
)

func tally(ctx context.Context, _ string, values func(*int64) bool) {
	var count, sum, v int64
	for values(&v) {
		count, sum = count+1, sum+v
	}
	groupCount.Inc(ctx, 1)
	valueCount.Inc(ctx, count)
	valueSum.Inc(ctx, sum)
}
