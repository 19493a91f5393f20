package monitor

import (
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire"
)

// A slot's rounds are short whatever its steps cost, since a bundle can end after any element. So one
// that stays in a round is in a single long call, and its trail says which. The slot pays two stores a round.

const (
	// A call is shown once it has lasted showCallAfter, and logged after logCallAfter, or each at the limit if that is sooner.
	showCallAfter, logCallAfter = 5 * time.Second, 10 * time.Second
	// callLogPause spares the log of a step whose calls are all long.
	callLogPause = time.Minute
	// namingPatience is how long a line of the log waits for the element's name.
	namingPatience = 3 * time.Second
)

// longCall is a round that more than one tick has found a slot in.
type longCall struct {
	round  uint64
	lasted time.Duration
	// trail is the slot's, when it was last named. naming is set until that has ended.
	trail           wire.Trail
	named, naming   bool
	step, element   string
	fused           bool
	logged, overdue bool
}

// Follow takes the trail of the slot's calls, and nil before that memory goes.
func (s *SlotWatch) Follow(trail *wire.Trail) {
	s.Idle()
	s.monitor.mu.Lock()
	defer s.monitor.mu.Unlock()
	s.trail = trail
}

// Busy says that the slot begins some work that should be short. Only the slot's goroutine may call it.
func (s *SlotWatch) Busy() {
	s.rounds++
	s.round.Store(s.rounds)
}

// Idle says that it waits for input or for Kafka.
func (s *SlotWatch) Idle() { s.round.Store(0) }

// Waits says so for a wait within its work, until resume is called.
func (s *SlotWatch) Waits() (resume func()) {
	round := s.round.Swap(0)
	return func() { s.round.Store(round) }
}

func (r *run) byLimit(usual time.Duration) time.Duration {
	if r.StuckLimit > 0 {
		return min(usual, r.StuckLimit)
	}
	return usual
}

func (r *run) longCallOf(s *SlotWatch) (_ wire.LongCall, isLong bool) {
	c := s.call
	if c == nil || c.lasted < r.byLimit(showCallAfter) || c.round != s.round.Load() || r.ended != "" {
		return wire.LongCall{}, false
	}
	return wire.LongCall{
		Slot: s.slot, Step: c.step, Fused: c.fused, Element: c.element, For: c.lasted.Milliseconds(), Overdue: r.StuckLimit > 0 && c.lasted >= r.StuckLimit,
	}, true
}

// timeCalls takes the time since the last tick.
func (m *Monitor) timeCalls(now time.Time, elapsed time.Duration) (lines []logLine) {
	for _, s := range m.local {
		round := s.round.Load()
		if c := s.call; c == nil || c.round != round || round == 0 || s.trail == nil {
			if c != nil && c.logged {
				lines = append(lines, logLine{slog.LevelInfo, "a slot has come back from a long call", c.attributes(s.slot)})
			}
			s.call = &longCall{round: round}
			continue
		}
		// A process that was frozen has not been in a call for all that time.
		s.call.lasted += min(elapsed, 2*TickInterval)
		if s.call.lasted >= m.byLimit(showCallAfter) {
			m.name(s.call, s.trail.Peek())
			lines = append(lines, m.logCall(s, now)...)
		}
	}
	return lines
}

// name finds the element on a goroutine of its own, since a user's coder may be what hangs.
func (m *Monitor) name(c *longCall, trail wire.Trail) {
	if c.naming || c.named && c.trail == trail {
		return
	}
	id, place, start := trail.Read()
	var stage *plan.Stage
	if i := slices.IndexFunc(m.Plan.Ops, func(op *plan.Op) bool { return op.ID == id }); i >= 0 {
		stage, _ = m.Plan.Ops[i].Spec.(*plan.Stage)
	}
	step, fused, namer := "", false, m.Namer
	if stage != nil && place < len(stage.Steps) {
		step, fused = stage.Steps[max(place, 0)], place < 0 && len(stage.Steps) > 1
		if known := m.byStep[step]; known != nil {
			step = known.Name
		}
	}
	if !c.named || stage == nil || namer == nil {
		c.step, c.fused, c.element = step, fused, ""
	}
	c.trail, c.named, c.naming = trail, true, stage != nil && namer != nil
	if !c.naming {
		return
	}
	go func() {
		element := ""
		defer func() {
			_ = recover() // The element then has no name.
			m.mu.Lock()
			defer m.mu.Unlock()
			c.step, c.fused, c.element, c.naming = step, fused, element, false
		}()
		element = namer.Describe(stage, trail.Kind(), start)
	}()
}

func (r *run) logCall(s *SlotWatch, now time.Time) (lines []logLine) {
	c := s.call
	switch call, isLong := r.longCallOf(s); {
	case !isLong || c.naming && c.lasted < r.byLimit(showCallAfter)+namingPatience:
	case call.Overdue && !c.overdue:
		c.logged, c.overdue = true, true
		return []logLine{{slog.LevelError, "a slot is stuck in a call, so the health check fails", append(c.attributes(s.slot), slog.Duration("limit", r.StuckLimit))}}
	case c.lasted >= r.byLimit(logCallAfter) && now.Sub(r.warnedOf[c.step]) >= callLogPause:
		c.logged, r.warnedOf[c.step] = true, now
		return []logLine{{slog.LevelWarn, "a call has not returned, and its slot does nothing else", c.attributes(s.slot)}}
	}
	return nil
}

func (c *longCall) attributes(slot int) []slog.Attr {
	all := []slog.Attr{slog.Int("slot", slot)}
	switch {
	case c.step == "":
		all = append(all, slog.String("in", "no step: an EventTime function, a bundle finalizer or the local store"))
	case c.fused:
		all = append(all, slog.String("step_or_one_fused_with", c.step))
	default:
		all = append(all, slog.String("step", c.step))
	}
	if c.element != "" {
		all = append(all, slog.String("element", c.element))
	}
	return append(all, slog.Duration("for", c.lasted.Round(time.Second)))
}

// Health says whether the process works, and whether it is ready for its part, each with a line that says why.
type Health struct {
	Alive, Ready bool
	Text         string
}

// Health returns the process's own. A broker that is down is no reason to start it again.
func (m *Monitor) Health() Health {
	m.mu.Lock()
	defer m.mu.Unlock()
	phase := m.phase()
	for _, s := range m.local {
		if call, isLong := m.longCallOf(s); isLong && call.Overdue {
			text := fmt.Sprintf("stuck: slot %d has been in one call for %v", call.Slot, s.call.lasted.Round(time.Second))
			if call.Step != "" {
				text += fmt.Sprintf(", at the step %q", call.Step)
			}
			return Health{Text: text}
		}
	}
	if m.kafka.outage != nil && m.ended == "" {
		return Health{Alive: true, Text: "Kafka cannot be reached"}
	}
	return Health{Alive: phase != Failed, Ready: phase == Running, Text: string(phase)}
}
