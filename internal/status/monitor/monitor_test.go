package monitor

import (
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/weirstream/weir/internal/compose/witness"
	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/internal/kafka/spec"
	"github.com/weirstream/weir/internal/model/watermark"
	"github.com/weirstream/weir/internal/model/window"
	"github.com/weirstream/weir/internal/plan"
)

// merged is one slot of two reads and their Flatten, on a clock that the test moves.
type merged struct {
	*Monitor
	slot *SlotWatch
	now  time.Time
	out  strings.Builder
}

func newMerged(t *testing.T, unbounded bool) *merged {
	p, flatten := &plan.Plan{Unbounded: unbounded}, &plan.Op{Step: "Merge", Spec: &plan.Flatten{}}
	for i, name := range []string{"orders", "refunds"} {
		op := &plan.Op{Step: name, Spec: &plan.Source{Read: spec.Read{Topic: name}}}
		flatten.Inputs = append(flatten.Inputs, &plan.Stream{Producer: name, Step: name, From: op})
		p.Ops, p.Graph = append(p.Ops, op), append(p.Graph, &plan.Node{Index: i, Step: name, Name: name, Kind: "source", Op: op, Taps: []string{name}})
	}
	p.Ops = append(p.Ops, flatten)
	p.Graph = append(p.Graph, &plan.Node{Index: 2, Step: "Merge", Name: "Merge", Kind: "flatten", Op: flatten, Meeting: flatten, Inputs: p.Graph[:2:2]})

	m := &merged{Monitor: New(true), now: time.Unix(1000, 0)}
	if err := m.Begin("shop", "pid 1 on here", p, slog.New(slog.NewTextHandler(&m.out, nil)), m.now); err != nil {
		t.Fatal(err)
	}
	m.Assigned(4, []int32{3})
	m.slot = m.Watch(3)
	return m
}

// reach has the refunds, which are half read, behind the orders, which are all read.
func (m *merged) reach(refunds window.Time) {
	ahead, behind := watermark.Mark{Time: 1 << 40}, watermark.Mark{Time: refunds}
	m.slot.Reached([]engine.Progress{
		{In: ahead, Out: ahead, Done: 10, Total: 10}, {In: behind, Out: behind, Partition: 7, Done: 5, Total: 10},
		{In: behind, Out: behind, Laggard: watermark.Input{Producer: "refunds", Slot: 3}},
	}, false)
}

// pass lets seconds go by, with so many orders in each.
func (m *merged) pass(seconds int, orders int64) (warnings int) {
	for range seconds {
		m.now = m.now.Add(time.Second)
		m.slot.Committed(engine.Tally{Elements: map[string]int64{"orders": orders}}, m.slot.Cut(), m.now)
		m.Tick(m.now)
	}
	return strings.Count(m.out.String(), "\n")
}

func TestAWatermarkThatStandsStillForAMinuteLogsItsInputOnce(t *testing.T) {
	m := newMerged(t, true)
	m.reach(5000)
	if got := [3]int{m.pass(60, 1), m.pass(1, 1), m.pass(600, 1)}; got != [3]int{0, 1, 1} {
		t.Errorf("just before a minute, at it and long after there were %v warnings", got)
	}
	if want := `step=Merge watermark=1970-01-01T00:00:05.000Z input=refunds slot=3 origin=refunds reason="partition 7 of topic refunds`; !strings.Contains(m.out.String(), want) {
		t.Errorf("the log lacks %s:\n%s", want, &m.out)
	}
	m.reach(6000)
	if m.pass(61, 1) != 2 {
		t.Errorf("a second stand-still was not logged:\n%s", &m.out)
	}
}

func TestABoundedJobIsStuckOnlyWhenNoElementMovesEither(t *testing.T) {
	m := newMerged(t, false)
	m.reach(window.MinTime)
	if got := [2]int{m.pass(300, 1), m.pass(60, 0)}; got != [2]int{0, 1} {
		t.Errorf("while reading and then at rest there were %v warnings", got)
	}
	if got := m.Progress(); got < 0.59 || got > 0.61 {
		t.Errorf("with three quarters read, the progress is %v", got)
	}
}

func TestRatesAreRecentAndTheHistoryIsBounded(t *testing.T) {
	m := newMerged(t, true)
	m.pass(400, 1000)
	m.pass(5, 30)
	if s := m.Status(m.now); s.Steps[0].Rate != 30 || len(s.History) != 300 || s.History[0].Rate != 1000 || s.History[299].Rate != 30 {
		t.Errorf("the rate is %v, and the history has %d samples", s.Steps[0].Rate, len(s.History))
	}
}

func TestAFailureOfAnEpochThatWasUndoneIsNotShown(t *testing.T) {
	m := newMerged(t, true)
	m.slot.Saw(witness.Failure{Transform: "Merge", Message: "undone"})
	m.slot = m.Watch(3)
	m.slot.Restoring(4, 10)
	if m.Phase() != Restoring || m.Status(m.now).Slots[3].Restored != 4 {
		t.Errorf("the restore does not show in %+v", m.Status(m.now).Slots)
	}
	m.slot.Saw(witness.Failure{Transform: "Merge", Message: strings.Repeat("é", 5000)})
	m.pass(1, 0)
	if got := m.Status(m.now).Steps[2].Recent; len(got) != 1 || got[0].Message != strings.Repeat("é", 2048)+"…" || got[0].Origin != nil {
		t.Errorf("the recent failures are %.200v", got)
	}
}

func TestAProcessThatIsOutOfItsGroupIsNoSpare(t *testing.T) {
	m := newMerged(t, true)
	m.Lost([]int32{3})
	spare := m.Phase()
	m.Evicted()
	evicted := m.Phase()
	m.Assigned(4, nil)
	if got := [3]Phase{spare, evicted, m.Phase()}; got != [3]Phase{Running, Starting, Running} {
		t.Errorf("as a spare, evicted and back in, the phases were %v", got)
	}
}
