package monitor

import (
	"context"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/weirstream/weir/internal/model/watermark"
	"github.com/weirstream/weir/internal/model/window"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire"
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
	// own counts from the start of the process.
	own    counts
	recent recent
	// here is for its watermark in this process's slots, and whole for that in all.
	here, whole stillness
	warned      bool
}

// stillness is since when a watermark has been where it is.
type stillness struct {
	mark  window.Time
	since time.Time
	// known is set if it was so at the last tick, and seen if it came here while it was.
	known, seen bool
}

// follow reports whether the watermark has moved, or is not one that could stand still.
func (s *stillness) follow(mark watermark.Mark, known bool, now time.Time) bool {
	moved := !known || mark.Time != s.mark || mark.Finished()
	if moved {
		s.mark, s.since, s.seen = mark.Time, now, known && s.known && mark.Time > s.mark
	}
	s.known = known
	return moved
}

func (s *stillness) of(mark watermark.Mark, now time.Time) time.Duration {
	if mark.Time != s.mark {
		return 0
	}
	return now.Sub(s.since)
}

// waits reports whether a stuck watermark is worth a warning. Every chain has a Flatten of its failures, which holds no window open.
func (s *stepState) waits() bool {
	if s.Kind == "reshuffle" || s.Kind == "splittable" || s.Kind == "flatten" && strings.Contains(s.Name, "weir.Failures") {
		return len(s.Sides) > 0
	}
	return s.Meeting != nil || s.Kind == "stateful" || len(s.Sides) > 0
}

// tick is the process's counts at one time.
type tick struct {
	at                time.Time
	records, failures []int64
	commits           Commits
}

func (r *run) tickAt(now time.Time) tick {
	t := tick{at: now, records: make([]int64, len(r.steps)), failures: make([]int64, len(r.steps)), commits: r.commits}
	for i := range r.steps {
		t.records[i], t.failures[i] = r.steps[i].own.Records, r.steps[i].own.Failures
	}
	return t
}

// rates returns those of the steps that are busy in this process, by name.
func (r *run) rates() map[string]wire.StepRate {
	first, last := r.ticks[0], r.ticks[len(r.ticks)-1]
	span, all := last.at.Sub(first.at), map[string]wire.StepRate{}
	for i := range r.steps {
		rate := wire.StepRate{Records: perSecond(last.records[i]-first.records[i], span), Failures: perSecond(last.failures[i]-first.failures[i], span)}
		if rate != (wire.StepRate{}) {
			all[r.steps[i].Name] = rate
		}
	}
	return all
}

func perSecond(count int64, span time.Duration) float64 {
	return float64(count) / max(span, time.Millisecond).Seconds()
}

// logLine is written once the lock is free, since a slow handler must not hold the slots up.
type logLine struct {
	level      slog.Level
	message    string
	attributes []slog.Attr
}

// Tick takes a sample for the rates and the charts, and logs the calls and the watermarks that have got stuck.
func (m *Monitor) Tick(now time.Time) {
	log, lines := m.advance(now)
	for _, line := range lines {
		log.LogAttrs(context.Background(), line.level, line.message, line.attributes...)
	}
}

func (m *Monitor) advance(now time.Time) (*slog.Logger, []logLine) {
	m.mu.Lock()
	defer m.mu.Unlock() // The run outlives a panic here.
	if m.ended != "" {
		return m.Log, nil
	}
	last, next := m.ticks[len(m.ticks)-1], m.tickAt(now)
	m.ticks, m.entered = append(m.ticks[max(len(m.ticks)-rateTicks, 0):], next), m.entering(last, next)
	if !slices.Equal(last.records, next.records) {
		m.flowedAt = now
	}
	lines := m.timeCalls(now, now.Sub(last.at))
	m.others.forget(now)
	s := m.sceneAt(now)
	s.noteReads()
	if m.watched {
		m.history = append(m.history[max(len(m.history)-keptSamples+1, 0):], s.sample(last, next))
	}
	return m.Log, append(lines, s.findStuck()...)
}

// entering takes the rate from the Kafka sources or, if there are none, from the busiest step.
func (r *run) entering(last, next tick) float64 {
	var entered, busiest int64
	hasSources := false
	for i := range r.steps {
		count := next.records[i] - last.records[i]
		busiest = max(busiest, count)
		if r.steps[i].Kind == "source" {
			entered, hasSources = entered+count, true
		}
	}
	if !hasSources {
		entered = busiest
	}
	return perSecond(entered, next.at.Sub(last.at))
}

func (s *scene) sample(last, next tick) Sample {
	sample := Sample{At: next.at.UnixMilli(), Partial: len(s.unheard()) > 0}
	for _, c := range s.live {
		sample.Rate += c.Rate
	}
	if count := next.commits.Count - last.commits.Count; count > 0 {
		sample.CommitMillis = new((next.commits.Took - last.commits.Took).Seconds() * 1000 / float64(count))
	}
	if lag, unknown := s.lag(); unknown == "" {
		sample.Lag, sample.LagAt = &lag, s.survey.At.UnixMilli()
	}
	return sample
}

// findStuck warns once for each stand-still in this process, and names only the first of the steps that one cause holds.
func (s *scene) findStuck() (lines []logLine) {
	// The watermarks of a bounded job stand still for as long as it reads.
	excused := !s.Plan.Unbounded && s.now.Sub(s.flowedAt) < stuckAfter
	causes := map[Hold]bool{}
	for i := range s.steps {
		step := &s.steps[i]
		_, mark, known := s.slowest(step.Op, false)
		step.whole.follow(mark, known, s.now)
		slot, mark, known := s.slowest(step.Op, true)
		if step.here.follow(mark, known, s.now) {
			step.warned = false
		}
		if !step.waits() || excused || step.warned || s.now.Sub(step.here.since) < stuckAfter {
			continue
		}
		h := s.hold(step.Node, slot, true)
		cause := Hold{Origin: h.Origin, Reason: h.Reason}
		step.warned = true
		if causes[cause] {
			continue
		}
		causes[cause] = true
		input := step.Name
		if h.Input >= 0 {
			input = s.steps[h.Input].Name
		}
		lines = append(lines, logLine{slog.LevelWarn, "a watermark has not moved for a minute", []slog.Attr{
			slog.String("step", step.Name), slog.Any("watermark", mark.Time), slog.String("input", input), slog.Int("slot", h.Slot),
			slog.String("origin", s.steps[h.Origin].Name), slog.String("reason", h.Reason),
		}})
	}
	return lines
}
