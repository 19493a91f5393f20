package monitor

import (
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/weirstream/weir/internal/model/window"
	"github.com/weirstream/weir/internal/plan"
)

const (
	// TickInterval is how often Tick should be called.
	TickInterval = time.Second
	keptSamples  = 300
	// rateTicks is how far back a step's rates look.
	rateTicks = 5
	// stuckAfter is how long a watermark stands still before the log says what holds it.
	stuckAfter = time.Minute
)

// stepState is what is known of one step.
type stepState struct {
	*plan.Node
	failures, lateDrops int64
	recent              []Failure
	trouble             troubleState

	mark    window.Time
	movedAt time.Time
	warned  bool
}

// waits reports whether a stuck watermark is worth a warning. Every chain has a Flatten of its failures, which holds no window open.
func (s *stepState) waits() bool {
	if s.Kind == "reshuffle" || s.Kind == "splittable" || s.Kind == "flatten" && strings.Contains(s.Name, "weir.Failures") {
		return len(s.Sides) > 0
	}
	return s.Meeting != nil || s.Kind == "stateful" || len(s.Sides) > 0
}

// tick is the counts at one time.
type tick struct {
	at                time.Time
	records, failures []int64
	commits           Commits
}

func (r *run) records(n *plan.Node) (sum int64) {
	for _, tap := range n.Taps {
		sum += r.elements[tap]
	}
	return sum
}

func (r *run) tickAt(now time.Time) tick {
	t := tick{at: now, records: make([]int64, len(r.steps)), failures: make([]int64, len(r.steps)), commits: r.commits}
	for i, step := range r.steps {
		t.records[i], t.failures[i] = r.records(step.Node), step.failures
	}
	return t
}

// Tick takes a sample for the rates and the charts, and logs the watermarks that have got stuck.
func (m *Monitor) Tick(now time.Time) {
	log, warnings := m.advance(now)
	for _, warn := range warnings { // A slow handler must not hold the slots up.
		warn(log)
	}
}

func (m *Monitor) advance(now time.Time) (*slog.Logger, []func(*slog.Logger)) {
	m.mu.Lock()
	defer m.mu.Unlock() // The run outlives a panic here.
	last, next := m.ticks[len(m.ticks)-1], m.tickAt(now)
	m.ticks = append(m.ticks[max(len(m.ticks)-rateTicks, 0):], next)
	if m.watched {
		m.history = append(m.history[max(len(m.history)-keptSamples+1, 0):], m.sample(last, next))
	}
	if !slices.Equal(last.records, next.records) {
		m.flowedAt = now
	}
	return m.log, m.findStuck(now)
}

// sample takes the rate from the Kafka sources or, if there are none, from the busiest step.
func (r *run) sample(last, next tick) Sample {
	var entered, busiest int64
	hasSources := false
	for i, step := range r.steps {
		count := next.records[i] - last.records[i]
		busiest = max(busiest, count)
		if step.Kind == "source" {
			entered, hasSources = entered+count, true
		}
	}
	if !hasSources {
		entered = busiest
	}
	s := Sample{At: next.at.UnixMilli(), Rate: perSecond(entered, next.at.Sub(last.at))}
	if count := next.commits.Count - last.commits.Count; count > 0 {
		s.CommitMillis = new((next.commits.Took - last.commits.Took).Seconds() * 1000 / float64(count))
	}
	if r.survey != nil {
		s.Lag = new(int64)
		for _, source := range r.survey.Sources {
			*s.Lag += source.Lag
		}
		for _, slot := range r.survey.Slots {
			*s.Lag += slot.InboxLag
		}
	}
	return s
}

func perSecond(count int64, span time.Duration) float64 {
	return float64(count) / max(span, time.Millisecond).Seconds()
}

// findStuck warns once for each stand-still, and names only the first of the steps that one cause holds.
func (r *run) findStuck(now time.Time) (warnings []func(*slog.Logger)) {
	// The watermarks of a bounded job stand still for as long as it reads.
	excused := !r.plan.Unbounded && now.Sub(r.flowedAt) < stuckAfter
	causes := map[Hold]bool{}
	for i := range r.steps {
		step := &r.steps[i]
		slot, mark, ok := r.slowest(step.Op)
		if !ok || mark.Time != step.mark || mark.Finished() {
			step.mark, step.movedAt, step.warned = mark.Time, now, false
		}
		if !step.waits() || excused || step.warned || now.Sub(step.movedAt) < stuckAfter {
			continue
		}
		h := r.hold(step.Node, slot)
		cause := Hold{Origin: h.Origin, OriginSlot: h.OriginSlot}
		step.warned = true
		if causes[cause] {
			continue
		}
		causes[cause] = true
		name, input, origin := step.Name, step.Name, r.steps[h.Origin].Name
		if h.Input >= 0 {
			input = r.steps[h.Input].Name
		}
		warnings = append(warnings, func(log *slog.Logger) {
			log.Warn("a watermark has not moved for a minute", "step", name, "watermark", mark.Time, "input", input, "slot", h.Slot, "origin", origin, "reason", h.Reason)
		})
	}
	return warnings
}
