// Package monitor keeps what people want to know of a running application: counts, watermarks
// and what holds them, slots and recent failures.
//
// This process's slots report to it as they commit, so it shows no work that could yet be undone, except
// retries and time-outs. It hears of the other processes' slots through their bulletins, and of owners
// and lag through a survey of Kafka. No reader ever waits for a slot.
package monitor

import (
	"crypto/rand"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/weirstream/weir/internal/engine/bundle"
	"github.com/weirstream/weir/internal/model/metric"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire"
)

// Monitor follows one run at a time. It is safe for concurrent use.
type Monitor struct {
	// watched is set if someone may look. Otherwise it keeps no records, and nobody asks Kafka on its behalf.
	watched bool

	mu       sync.Mutex
	audience audience
	run
}

// Run is what a monitor is told at the start of one.
type Run struct {
	Application string
	// Self is this process, as a slot's owner.
	Self string
	Plan *plan.Plan
	// Namer is nil if the steps run in another process.
	Namer bundle.Namer
	// StuckLimit is how long a slot may stay in its work before the process counts as unhealthy. There is none unless it is above zero.
	StuckLimit time.Duration
	Log        *slog.Logger
}

// run is all that a Monitor forgets when the next run begins.
type run struct {
	Run
	// id and stateTopic are as in a bulletin.
	id, stateTopic string
	started        time.Time
	// ended is empty while the run lasts.
	ended   Phase
	endedAt time.Time
	failure string

	steps          []stepState
	byStep, byName map[string]*stepState
	opAt           map[*plan.Op]int

	slotCount int
	joined    bool
	// waiting says what keeps the process from its group.
	waiting   string
	migration *wire.Migration
	local     map[int]*SlotWatch
	followed  []wire.FollowedSlot

	// figures has the latest of each slot, whichever process has made them.
	figures map[int]*figures
	others  others
	kafka   kafkaState
	letters []Letters

	// totals, by slot, count from the start of the application.
	totals map[int]metric.Set
	users  userMetrics

	commits    Commits
	aborts     int64
	lastAbort  string
	restored   int64
	stateBytes *int64

	ticks   []tick
	history []Sample
	// entered is the rate at which records came into this process's slots before the last tick.
	entered float64
	// flowedAt is the last tick before which some step had elements.
	flowedAt time.Time
	reads    map[partitionKey]lastRead
	// warnedOf has when a long call was last logged, by its step.
	warnedOf map[string]time.Time
	furthest float64 // of the estimates of progress
}

// New returns a monitor that has no run yet.
func New(watched bool) *Monitor {
	return &Monitor{watched: watched, audience: audience{ending: make(chan struct{})}}
}

// Watched reports whether anyone may look at the monitor.
func (m *Monitor) Watched() bool { return m.watched }

func (r *run) lasts() bool { return r.Plan != nil && r.ended == "" }

// Begin starts to follow a run.
func (m *Monitor) Begin(given Run, now time.Time) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.lasts() {
		return errors.New("the monitor is in use by another run; give each its own")
	}
	p := given.Plan
	m.run = run{
		Run: given, id: rand.Text(), started: now, flowedAt: now, steps: make([]stepState, len(p.Graph)), waiting: Joining,
		byStep: map[string]*stepState{}, byName: map[string]*stepState{}, opAt: map[*plan.Op]int{}, local: map[int]*SlotWatch{},
		figures: map[int]*figures{}, others: others{copies: map[string]*otherCopy{}}, totals: map[int]metric.Set{}, users: userMetrics{all: metric.Set{}},
		reads: map[partitionKey]lastRead{}, warnedOf: map[string]time.Time{},
	}
	for i, n := range p.Graph {
		m.steps[i] = stepState{Node: n, here: stillness{since: now}, whole: stillness{since: now}}
		m.byStep[n.Step], m.byName[n.Name] = &m.steps[i], &m.steps[i]
		for _, twin := range n.Twins {
			m.byStep[twin] = &m.steps[i]
		}
	}
	for i, op := range p.Ops {
		m.opAt[op] = i
	}
	m.ticks = []tick{m.tickAt(now)}
	p.WarnOfEndlessWaits(given.Log)
	return nil
}

// Refuse shows the error of a run that has not come as far as Begin, unless another is under way.
func (m *Monitor) Refuse(application string, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.lasts() {
		m.run = run{Run: Run{Application: application}, ended: Failed, failure: err.Error()}
		m.audience.tellOfEnd()
	}
}

// End says how the run has ended. The figures stay as they last were. An error overrules an earlier call.
func (m *Monitor) End(finished bool, err error, now time.Time) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.ended == "" {
		m.endedAt = now
	}
	switch {
	case err != nil:
		m.ended, m.failure = Failed, err.Error()
	case m.ended != "":
	case finished:
		m.ended = Finished
	default:
		m.ended = Stopped
	}
	m.audience.tellOfEnd()
}

// Phase tells how far the run is.
func (m *Monitor) Phase() Phase {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.phase()
}

func (r *run) phase() Phase {
	switch {
	case r.ended != "":
		return r.ended
	case !r.joined:
		return Starting
	}
	for _, s := range r.local {
		if s.figures == nil {
			return Restoring
		}
	}
	for _, f := range r.followed {
		if f.Successor || !f.CaughtUp {
			return Warming
		}
	}
	return Running
}

// Joining is why a process is not in its group, unless it has said otherwise.
const Joining = "This copy is joining its group."

// Waiting takes a sentence on why the process is not in its group.
func (m *Monitor) Waiting(why string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.joined, m.waiting = false, why
}

// Migrating reports how far this process's migration is, or nil once it is over.
func (m *Monitor) Migrating(progress *wire.Migration) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.migration = progress
}

// Metrics returns the committed metrics of the slots that this process has had.
func (m *Monitor) Metrics() metric.Set {
	m.mu.Lock()
	defer m.mu.Unlock()
	sum := metric.Set{}
	for _, totals := range m.totals {
		sum.Merge(totals)
	}
	return sum
}
