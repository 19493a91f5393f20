package engine_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/internal/engine/bundle"
	"github.com/weirstream/weir/internal/model/element"
	"github.com/weirstream/weir/internal/model/window"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire"
)

func TestALargeElementArrivesWholeFromItsParts(t *testing.T) {
	bothWays(t, func(_ *testing.T, r *rig) {
		in, large := r.edge("in", window.Strategy{Fn: tens}), strings.Repeat("0123456789", wire.RecordSize/4)
		r.stage("check", &plan.Stage{}, in, func(_ *call, e element.Windowed) { r.note("whole: %t", valueOf(e) == large) }, nil)
		r.start()
		r.send(in, 1, "k", large)
		r.want("whole: true")
		r.wantNoData()
	})
}

func TestARecordThatCannotBeUsedIsReportedWithItsOffset(t *testing.T) {
	const edge = 2
	for want, record := range map[string][]byte{
		"not a Weir shuffle record":           []byte("hello"),
		"it comes from slot 1":                packed(1, func(p *wire.Packer) { p.Ack(1) })[0],
		"the shuffle edge 00000063":           packed(0, func(p *wire.Packer) { p.Element(99, nil) })[0],
		"do not match the collection's coder": packed(0, func(p *wire.Packer) { p.Element(edge, append(pair(tens, 1, "k", "v"), 0)) })[0],
		"it is for a TestStream":              packed(0, func(p *wire.Packer) { p.Round(0, false, 0) })[0],
		"cut short":                           packed(0, func(p *wire.Packer) { p.Done([]byte{1, 1}) })[0],
	} {
		r := newRig(t)
		r.watch(r.edge("in", window.Strategy{Fn: tens}))
		r.start()
		err := r.slot.Deliver(41, record, 0)
		wantError(t, err, want)
		if bad, ok := errors.AsType[*engine.RecordError](err); !ok || bad.Offset != 41 {
			t.Errorf("%v is no RecordError at offset 41", err)
		}
	}
}

func TestAFailureOfUserCodeIsNotBlamedOnTheRecordThatFilledItsBundle(t *testing.T) {
	r := newRig(t)
	r.cfg.BundleSize = 1
	in, stage, failure := r.edge("in", window.Strategy{Fn: tens}), &plan.Stage{}, &bundle.Error{Step: "fail", Message: "no"}
	r.add("fail", stage, in.Encoding, in)
	r.fns[stage] = func(*bundle.Bundle) (bundle.Result, error) { return bundle.Result{}, failure }
	r.start()
	err := r.slot.Deliver(0, packed(0, func(p *wire.Packer) { p.Element(in.From.ID, pair(tens, 1, "k", "v")) })[0], 0)
	if err == nil || err.Error() != failure.Error() {
		t.Errorf("got %v, want %v", err, failure)
	}
}

func TestAFinalizerRunsOnlyOnceItsOwnEpochIsCommitted(t *testing.T) {
	r := newRig(t)
	in := r.edge("in", window.Strategy{Fn: tens})
	r.stage("ack", &plan.Stage{}, in, func(c *call, e element.Windowed) {
		value := valueOf(e)
		c.result.Finalize = func() error { r.note("%s", value); return nil }
	}, nil)
	r.start()
	process := func(value string) {
		must(t, r.slot.Deliver(r.slot.Position(), packed(0, func(p *wire.Packer) { p.Element(in.From.ID, pair(tens, 1, "k", value)) })[0], 0))
		must(t, r.slot.Advance(0))
	}
	process("first")
	_, err := r.slot.Cut()
	must(t, err)
	process("second")
	r.want()
	must(t, r.slot.Committed(r.commits))
	r.want("first")
	r.commit()
	r.want("second")
}

func TestAPlanThatWouldMisreadTheStateIsRefused(t *testing.T) {
	r := newRig(t)
	in, _ := r.grouped(window.Strategy{Fn: tens})
	r.start()
	in.Windowing.Lateness = 5
	wantError(t, errors.New(strings.Join(r.survey().Report.Refusals, "\n")), `the windowing of "group" was fixed(10ms) and is now fixed(10ms), lateness 5ms`)
}

func TestARestrictionHoldsTheWatermarkAndResumesAfterItsDelay(t *testing.T) {
	bothWays(t, func(_ *testing.T, r *rig) {
		in := r.edge("in", window.Strategy{Fn: tens})
		out := r.stage("split", &plan.Stage{Splittable: true}, in, func(c *call, e element.Windowed) {
			r.note("%s", valueOf(e))
			if valueOf(e) == "all" {
				c.result.Residuals = []bundle.Residual{{Element: pair(tens, 1, "k", "rest"), Delay: 49500 * time.Microsecond, Watermark: 6}}
			}
		}, nil)
		r.start()
		r.send(in, 1, "k", "all")
		r.mark(in, window.MaxTime)
		r.want("all")
		r.wantWatermark(out, 6)
		r.wantWakeAt(50)
		r.setClock(50)
		r.want("rest")
		r.wantWatermark(out, window.MaxTime)
		r.wantNoData()
	})
}
