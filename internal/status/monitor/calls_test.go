package monitor

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/internal/model/metric"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire"
)

type echo struct{}

func (echo) Name(*plan.Stage, []byte) string { return "" }

func (echo) Describe(_ *plan.Stage, _ wire.InputKind, start []byte) string { return string(start) }

// inCall returns a process whose slot has just entered the step Charge.
func inCall(t *testing.T, limit time.Duration) *merged {
	p := mergedPlan(true)
	p.Ops[2].Spec = &plan.Stage{Steps: []string{"Merge", "Charge"}}
	m := newProcess(t, Run{Plan: p, Namer: echo{}, StuckLimit: limit}, 1, 0)
	m.slot.Restored(engine.Tally{Metrics: metric.Set{}}, m.place, 0)
	trail := new(wire.Trail)
	trail.SetStage(3)
	trail.SetStep(2)
	trail.SetInput(wire.ElementInput, []byte("order 7"))
	m.slot.Follow(trail)
	m.slot.Busy()
	m.Tick(m.now)
	return m
}

func (m *merged) wait(seconds int) {
	for range seconds {
		m.now = m.now.Add(time.Second)
		m.Tick(m.now)
		synctest.Wait()
	}
}

func TestALongCallIsShownThenLoggedAndThenFailsTheHealthCheck(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := inCall(t, 20*time.Second)
		m.wait(4)
		if calls := m.Status(m.now).Calls; len(calls) > 0 {
			t.Errorf("after 4 s the calls are %+v", calls)
		}
		m.wait(2)
		s := m.Status(m.now)
		if want := (wire.LongCall{Step: "Charge", Element: "order 7", For: 6000}); len(s.Calls) != 1 || s.Calls[0].LongCall != want || s.Slots[0].State != Stuck || m.out.Len() > 0 {
			t.Errorf("after 6 s the calls are %+v, the slot is %s, and the log has %q", s.Calls, s.Slots[0].State, &m.out)
		}
		m.wait(13)
		if want := `slot=0 step=Charge element="order 7" for=10s`; !strings.Contains(m.out.String(), want) || !m.Health().Alive {
			t.Errorf("after 19 s the health is %+v, and the log has\n%s", m.Health(), &m.out)
		}
		m.wait(5)
		if health := m.Health(); health.Alive || health.Ready || !strings.Contains(health.Text, `"Charge"`) || strings.Count(m.out.String(), "level=ERROR") != 1 {
			t.Errorf("after 24 s the health is %+v, and the log has\n%s", health, &m.out)
		}
		m.slot.Busy()
		healthy := m.Health().Alive
		m.wait(1)
		if !healthy || !strings.Contains(m.out.String(), "has come back") {
			t.Errorf("after its return the process is alive: %v, and the log has\n%s", healthy, &m.out)
		}
	})
}

func TestNeitherAPauseOfTheProcessNorAWaitingSlotIsALongCall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := inCall(t, 20*time.Second)
		m.now = m.now.Add(time.Hour)
		m.wait(1)
		m.slot.Idle()
		m.wait(30)
		if strings.Contains(m.out.String(), "call") || !m.Health().Alive {
			t.Errorf("the health is %+v, and the log has\n%s", m.Health(), &m.out)
		}
	})
}

func TestANegativeLimitNeverFailsTheHealthCheck(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := inCall(t, -1)
		m.wait(1000)
		if !m.Health().Alive || len(m.Status(m.now).Calls) != 1 {
			t.Errorf("the health is %+v, and the calls are %+v", m.Health(), m.Status(m.now).Calls)
		}
	})
}
