package monitor

import (
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/weirstream/weir/internal/compose/witness"
	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/internal/kafka/spec"
	"github.com/weirstream/weir/internal/model/metric"
	"github.com/weirstream/weir/internal/model/watermark"
	"github.com/weirstream/weir/internal/model/window"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire"
)

// merged is a process with one slot of two reads and their Flatten, on a clock that the test moves.
type merged struct {
	*Monitor
	slot   *SlotWatch
	place  Place
	offset int64
	now    time.Time
	out    strings.Builder
}

func mergedPlan(unbounded bool) *plan.Plan {
	p, flatten := &plan.Plan{Unbounded: unbounded}, &plan.Op{Name: "Merge", Step: "Merge", Spec: &plan.Flatten{}}
	for i, name := range []string{"orders", "refunds"} {
		op := &plan.Op{Name: name, Step: name, ID: uint32(i + 1), Spec: &plan.Source{Read: spec.Read{Topic: name}}}
		flatten.Inputs = append(flatten.Inputs, &plan.Stream{Producer: name, Step: name, From: op})
		p.Ops, p.Graph = append(p.Ops, op), append(p.Graph, &plan.Node{Index: i, Step: name, Name: name, Kind: "source", Op: op, Taps: []string{name}})
	}
	flatten.ID = 3
	p.Ops = append(p.Ops, flatten)
	p.Graph = append(p.Graph, &plan.Node{Index: 2, Step: "Merge", Name: "Merge", Kind: "flatten", Op: flatten, Meeting: flatten, Inputs: p.Graph[:2:2]})
	return p
}

// newProcess has one of so many slots, which has yet to be restored.
func newProcess(t *testing.T, run Run, slots, slot int) *merged {
	m := &merged{Monitor: New(true), now: time.Unix(1000, 0)}
	run.Application, run.Log = "shop", slog.New(slog.NewTextHandler(&m.out, nil))
	if err := m.Begin(run, m.now); err != nil {
		t.Fatal(err)
	}
	for _, op := range run.Plan.Ops {
		m.place.Operators = append(m.place.Operators, wire.Progress{Name: op.Name, In: watermark.Start, Out: watermark.Start})
	}
	m.Found("first", slots)
	m.Assigned(slots, []int32{int32(slot)})
	m.slot = m.Watch(slot)
	return m
}

func newMerged(t *testing.T, unbounded bool) *merged {
	m := newProcess(t, Run{Self: "pid 1 on here", Plan: mergedPlan(unbounded)}, 4, 3)
	m.slot.Restored(engine.Tally{Metrics: metric.Set{}}, m.place, 0)
	return m
}

// reach has the refunds, which are half read, behind the orders, which are all read.
func (m *merged) reach(refunds window.Time) {
	m.read([]wire.PartitionProgress{{Watermark: 1 << 40}}, []wire.PartitionProgress{{Number: 7, Watermark: refunds}})
	m.place.Operators[0].Done, m.place.Operators[0].Total, m.place.Operators[1].Done, m.place.Operators[1].Total = 10, 10, 5, 10
}

// read gives the slot these partitions, and the watermarks that follow from them.
func (m *merged) read(orders, refunds []wire.PartitionProgress) {
	var operators []wire.Progress
	var both []watermark.Mark
	for i, partitions := range [][]wire.PartitionProgress{orders, refunds} {
		var marks []watermark.Mark
		for _, p := range partitions {
			marks = append(marks, watermark.Mark{Time: p.Watermark, Idle: p.Idle})
		}
		both = append(both, watermark.Combine(marks))
		operators = append(operators, wire.Progress{Name: m.Plan.Ops[i].Name, In: both[i], Out: both[i], Partitions: partitions})
	}
	m.place.Operators = append(operators, wire.Progress{Name: "Merge", In: watermark.Combine(both), Out: watermark.Combine(both)})
	m.slot.Reached(m.place)
}

func (m *merged) commit(tally engine.Tally) {
	m.offset++
	m.slot.Committed(tally, m.slot.Cut(), m.place, m.offset, m.now)
}

// pass lets seconds go by, with so many orders in each.
func (m *merged) pass(seconds int, orders int64) (warnings int) {
	for range seconds {
		m.now = m.now.Add(time.Second)
		m.commit(engine.Tally{Records: []int64{orders}})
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

func TestAWatermarkThatWasOnlyRestoredHasNotMoved(t *testing.T) {
	m := newMerged(t, true)
	m.reach(5000)
	m.pass(3, 0)
	restored := m.Status(m.now).Steps[2].Moved
	m.reach(6000)
	m.pass(1, 0)
	if moved := m.Status(m.now).Steps[2].Moved; restored || !moved {
		t.Errorf("it has moved at the start: %v, and later: %v", restored, moved)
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
	m.slot.Restored(engine.Tally{Metrics: metric.Set{}}, m.place, 0)
	m.slot.Saw(witness.Failure{Transform: "Merge", Message: strings.Repeat("é", 5000) + ": the reason"})
	m.pass(1, 0)
	if got := m.Status(m.now).Steps[2].Recent; len(got) != 1 || got[0].Message != strings.Repeat("é", 1024)+" […] "+strings.Repeat("é", 1018)+": the reason" || got[0].Origin != nil {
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
