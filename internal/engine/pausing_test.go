package engine_test

import (
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weirstream/weir/internal/engine/bundle"
	"github.com/weirstream/weir/internal/model/element"
	"github.com/weirstream/weir/internal/model/metric"
	"github.com/weirstream/weir/internal/model/window"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire"
)

// dependent is a step that pauses after two failures. It fails while down is set, and always for a value that starts with "bad".
type dependent struct {
	*rig
	in, out *plan.Stream
	spec    *plan.Stage
	down    bool
	calls   int
}

func newDependent(r *rig) *dependent {
	d := &dependent{rig: r, in: r.edge("in", window.Strategy{Fn: tens})}
	d.spec = &plan.Stage{Outage: &plan.Outage{After: 2, First: time.Second, Longest: 4 * time.Second}}
	d.out, r.fns[d.spec] = r.add("call", d.spec, d.in.Encoding, d.in), d.process
	return d
}

func (d *dependent) process(b *bundle.Bundle) (result bundle.Result, err error) {
	for i, rest := 0, b.Data; len(rest) > 0; i++ {
		var e element.Windowed
		if _, rest, err = d.in.Windows.Cut(rest, d.in.Coder, &e); err != nil {
			return result, err
		}
		d.calls++
		switch value := valueOf(e); {
		case !d.down && !strings.HasPrefix(value, "bad"):
			result.Tried.Succeeded++
			d.note("%s", value)
		case b.Try.Last:
			d.note("%s failed %d times", value, b.Try.Earlier+1)
		default:
			result.Left, result.Tried.SetAside = b.Count-i-1, []bundle.SetAside{{Index: i, Attempts: b.Try.Earlier + 1, Cause: "no route"}}
			return result, nil
		}
	}
	return result, nil
}

func (d *dependent) wantState(paused bool, setAside int) {
	d.t.Helper()
	if p := d.slot.Progress()[slices.Index(d.cfg.Plan.Ops, d.out.From)]; p.Outage != paused || p.SetAside != setAside {
		d.t.Fatalf("paused is %t with %d elements set aside, want %t and %d", p.Outage, p.SetAside, paused, setAside)
	}
}

func TestAPausedStepKeepsItsInputAndGoesOnInOrder(t *testing.T) {
	d := newDependent(newRig(t))
	var log strings.Builder
	d.cfg.Log = slog.New(slog.NewTextHandler(&log, nil))
	d.start()
	d.mark(d.in, 5)
	d.down = true
	d.send(d.in, 7, "k", "a", "b", "c", "d", "e")
	d.mark(d.in, 50)
	d.wantState(true, 2)
	d.wantWatermark(d.out, 5)

	d.setClock(40_000)
	d.wantState(true, 3)
	d.start()
	d.wantState(true, 4)
	d.wantWatermark(d.out, 5)
	d.want()

	d.down = false
	d.setClock(50_000)
	d.want("a", "b", "c", "d", "e")
	d.wantState(false, 0)
	d.wantWatermark(d.out, 50)
	d.wantCount(metric.Pauses("call"), 1)
	d.wantWakeAt(window.MaxTime)
	d.wantNoData()
	for _, part := range []string{`is paused for an outage`, `still paused for an outage" step=call for=40s`, `cause="no route"`, `goes on after an outage`} {
		if !strings.Contains(log.String(), part) {
			t.Errorf("the log lacks %q:\n%s", part, &log)
		}
	}
}

func TestAnElementThatIsSetAsideHoldsTheWatermarkAndNotTheInput(t *testing.T) {
	d := newDependent(newRig(t))
	d.start()
	d.mark(d.in, 5)
	d.send(d.in, 7, "k", "bad1", "a")
	d.mark(d.in, 20)
	d.start()
	d.want("a")
	d.wantWatermark(d.out, 5)

	d.setClock(2000)
	d.send(d.in, 27, "k", "bad2", "b")
	d.mark(d.in, 50)
	d.setClock(4000)
	d.want("b", "bad1 failed 4 times")
	d.wantWatermark(d.out, 20)

	d.setClock(6000)
	d.want("bad2 failed 3 times")
	d.wantWatermark(d.out, 50)
	d.wantCount(metric.Pauses("call"), 0)
	d.wantNoData()
}

func TestRestartsDoNotKeepAnElementAsideForEver(t *testing.T) {
	for name, c := range map[string]struct {
		input []string
		// It must have had its time, which is 4 s or two minutes, and no more than that.
		least, most int
	}{"overtaken": {[]string{"bad1", "a"}, 3, 4}, "alone": {[]string{"a", "bad1"}, 119, 120}} {
		d := newDependent(newRig(t))
		d.start()
		d.send(d.in, 7, "k", c.input...)
		starts := 0
		for ; starts <= c.most && d.slot.Progress()[slices.Index(d.cfg.Plan.Ops, d.out.From)].SetAside > 0; starts++ {
			d.now += 3_600_000 // The time between starts does not count.
			d.start()
		}
		if starts < c.least || starts > c.most {
			t.Errorf("%s: the element was aside for %d starts, each of which stands for a second", name, starts)
		}
	}
}

func TestAPausedSlotNeitherSpinsNorWrites(t *testing.T) {
	d := newDependent(newRig(t))
	d.start()
	d.down = true
	d.send(d.in, 7, "k", "a", "b", "c")
	next := packed(0, func(p *wire.Packer) { p.Element(d.in.From.ID, pair(tens, 7, "k", "d")) })[0]
	for d.now < 900 {
		if !d.slot.Stalled() || d.slot.Takes(next) || d.slot.WakeAt() <= d.now {
			t.Fatalf("at %d the slot wants a round at %d, or more input", d.now, d.slot.WakeAt())
		}
		d.now = d.slot.WakeAt()
		must(t, d.slot.Advance(d.now))
		if d.slot.Dirty() || d.calls != 2 {
			t.Fatalf("at %d the slot has worked, and has made %d calls", d.now, d.calls)
		}
	}
}

func TestALongOutageSetsABoundedNumberOfElementsAside(t *testing.T) {
	d := newDependent(newRig(t))
	d.start()
	values := []string{"bad"}
	for i := range 1100 {
		values = append(values, fmt.Sprint(i))
	}
	d.down = true
	d.send(d.in, 7, "k", values...)
	for range 1100 {
		d.setClock(d.now + 4000)
	}
	d.wantState(true, 1000)

	d.down = false
	d.setClock(d.now + 4000)
	d.wantState(false, 1)
	if len(d.seen) != 1100 {
		t.Errorf("%d of 1100 good elements are done", len(d.seen))
	}
}

func TestAStepThatHasLostItsOutagePolicyGetsItsElementsFromAMigration(t *testing.T) {
	d := newDependent(newRig(t))
	d.start()
	d.down = true
	d.send(d.in, 7, "k", "good")
	d.spec.Outage, d.down = nil, false
	d.migrate()
	d.start()
	if len(d.seen) != 1 {
		t.Errorf("the step has done %v, want the element that it had set aside", d.seen)
	}
}

func TestAStepThatAnotherStepsPauseStarvesGivesUpOnNothing(t *testing.T) {
	r := newRig(t)
	busy := newDependent(r)
	rare := &dependent{rig: r, in: r.edge("rare", window.Strategy{Fn: tens}), spec: &plan.Stage{Outage: busy.spec.Outage}}
	rare.out, r.fns[rare.spec] = r.add("rare call", rare.spec, rare.in.Encoding, rare.in), rare.process
	r.start()
	busy.down, rare.down = true, true
	r.send(rare.in, 7, "k", "a")
	r.send(busy.in, 7, "k", "b", "c")
	for r.now < 600_000 {
		r.setClock(r.now + 4000)
	}
	r.want()
	rare.wantState(false, 1)

	rare.down = false
	r.setClock(r.now + 4000)
	r.want("a")
}

func TestAHigherThresholdEndsAPauseForBadElements(t *testing.T) {
	d := newDependent(newRig(t))
	d.start()
	d.send(d.in, 7, "k", "bad1", "bad2")
	d.wantState(true, 2)

	d.spec.Outage.After = 3
	d.start()
	d.setClock(d.now + 120_000)
	d.wantState(false, 0)
	if len(d.seen) != 2 {
		t.Errorf("the failures are %q", d.seen)
	}
}
