// Package monitor keeps what people want to know of a running pipeline: counts, watermarks
// and what holds them, slots and recent failures. Slots report to it as they commit, so it shows
// no work that could yet be undone, except retries and time-outs. No reader ever touches a slot.
package monitor

import (
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/weirstream/weir/internal/model/metric"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire"
)

// Monitor follows one run at a time. It is safe for concurrent use.
type Monitor struct {
	// watched is set if someone may look. Otherwise it keeps no records, and nobody asks Kafka on its behalf.
	watched bool

	mu sync.Mutex
	run
}

// run is all that a Monitor forgets when the next run begins.
type run struct {
	application string
	self        string // this process, as a slot's owner
	plan        *plan.Plan
	log         *slog.Logger
	started     time.Time
	// ended is empty while the run lasts.
	ended   Phase
	failure string

	steps  []stepState
	byStep map[string]*stepState
	opAt   map[*plan.Op]int

	slotCount int
	joined    bool
	local     map[int]*SlotWatch
	followed  []Followed
	survey    *Survey // nil unless Kafka answered last time

	elements map[string]int64
	// metrics count from the start of the process, and totals, by slot, from that of the application.
	metrics metric.Set
	totals  map[int]metric.Set
	// exported has the keys of the first metrics that were seen, which are all that Prometheus gets.
	exported []metric.Key
	omitted  int

	commits    Commits
	aborts     int64
	lastAbort  string
	restored   int64
	stateBytes int64

	ticks   []tick
	history []Sample
	// flowedAt is the last tick before which some step had elements.
	flowedAt time.Time
	furthest float64 // of the estimates of progress
}

// New returns a monitor that has no run yet.
func New(watched bool) *Monitor { return &Monitor{watched: watched} }

// Watched reports whether anyone may look at the monitor.
func (m *Monitor) Watched() bool { return m.watched }

// Begin starts to follow a run in the process that is called self. Stuck watermarks go to log.
func (m *Monitor) Begin(applicationID, self string, p *plan.Plan, log *slog.Logger, now time.Time) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.plan != nil && m.ended == "" {
		return errors.New("the monitor is in use by another run; give each its own")
	}
	m.run = run{
		application: applicationID, self: self, plan: p, log: log, started: now, flowedAt: now, steps: make([]stepState, len(p.Graph)),
		byStep: map[string]*stepState{}, opAt: map[*plan.Op]int{}, local: map[int]*SlotWatch{}, elements: map[string]int64{},
		metrics: metric.Set{}, totals: map[int]metric.Set{},
	}
	for i, n := range p.Graph {
		m.steps[i] = stepState{Node: n, movedAt: now}
		m.byStep[n.Step] = &m.steps[i]
		for _, twin := range n.Twins {
			m.byStep[twin] = &m.steps[i]
		}
	}
	for i, op := range p.Ops {
		m.opAt[op] = i
	}
	m.ticks = []tick{m.tickAt(now)}
	p.WarnOfEndlessWaits(log)
	return nil
}

// End says how the run has ended. The slots stay as they last were. An error overrules an earlier call.
func (m *Monitor) End(finished bool, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	switch {
	case err != nil:
		m.ended, m.failure = Failed, err.Error()
	case m.ended != "":
	case finished:
		m.ended = Finished
	default:
		m.ended = Stopped
	}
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
		if s.marks == nil {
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

// CommitBounds are the upper bounds, in seconds, of the buckets of commit times.
var CommitBounds = [...]float64{.0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10}

// Commits counts the process's transactions.
type Commits struct {
	Count int64
	Took  time.Duration
	// Within counts, for each of CommitBounds, those that took no longer.
	Within [len(CommitBounds)]uint64
}

// Transaction reports one that was committed.
func (m *Monitor) Transaction(took time.Duration) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.commits.Count, m.commits.Took = m.commits.Count+1, m.commits.Took+took
	for i, bound := range CommitBounds {
		if took.Seconds() <= bound {
			m.commits.Within[i]++
		}
	}
}

// Aborted reports that the process's slots go back to their last commit.
func (m *Monitor) Aborted(cause error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.aborts, m.lastAbort = m.aborts+1, cause.Error()
}

// Survey is what Kafka says of the whole application.
type Survey struct {
	Slots   []SurveyedSlot
	Sources []Source
}

// SurveyedSlot is a slot as of its last commit, in whichever process.
type SurveyedSlot struct {
	// Owner is empty if no process has the slot.
	Owner    string
	InboxLag int64
	Report   wire.Report
}

// Surveyed reports a survey, or nil if Kafka did not answer, and the size of the local store.
func (m *Monitor) Surveyed(survey *Survey, stateBytes int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.survey, m.stateBytes = survey, stateBytes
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
