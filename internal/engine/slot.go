// Package engine runs one slot: a replica of the whole operator graph.
//
// A Slot takes inbox records and the time, and leaves its effects in an Outbox
// and a state.View. It touches no Kafka client, clock or goroutine of its own, so a test can
// drive many slots through crashes and reorderings. The caller's loop is
//
//	Deliver* Advance, repeated; then Cut; commit; then Committed
//
// and it may go on with Deliver and Advance while a commit is under way. After
// any error, or a commit that failed, the Slot and its View must be dropped.
package engine

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/weirstream/weir/internal/engine/bundle"
	"github.com/weirstream/weir/internal/engine/stored"
	"github.com/weirstream/weir/internal/kafka/spec"
	"github.com/weirstream/weir/internal/model/metric"
	"github.com/weirstream/weir/internal/model/window"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/state"
	"github.com/weirstream/weir/internal/wire"
)

// Outbox takes the records that a slot sends. They must be committed together
// with the state changes of the same epoch, and keep their order.
type Outbox interface {
	// Send copies a record for the inbox of a slot.
	Send(slot int, record []byte)
	// Write copies a record for a user's topic.
	Write(topic string, lane spec.Lane, record *spec.Record)
}

// Config is what a slot is made of.
type Config struct {
	Plan        *plan.Plan
	Slot, Slots int
	State       *state.View
	Outbox      Outbox
	Harness     bundle.Harness
	Log         *slog.Logger

	// Budget is the size of an epoch's effects, in bytes, at which the slot stops making work for itself.
	Budget int
	// BundleSize is the most elements in one bundle.
	BundleSize int
	// InboxLimit is the backlog of one inbox, in bytes, at which all sources pause. With over 128 slots it is that much for every 128.
	InboxLimit int
	// MayRelay, if not nil, reports whether the slot should begin to relay, after which the first release cannot run it.
	// It is told whether that may have run it so far.
	MayRelay func(inherited bool) bool
	// Mixed, if not nil, reports whether a copy of the first release may get the slot next. That refuses one with a backlog.
	Mixed func() bool
	// RelayInterval is the least time between the hub's summaries.
	RelayInterval time.Duration
	// SplitInterval is how long an unbounded splittable DoFn runs before it is split for a commit, or 0 for no limit.
	SplitInterval time.Duration
	// RecordLimits has the max.message.bytes of every topic that a sink writes.
	RecordLimits map[string]int
	// Partitions counts those of a topic, when a record has chosen one that its sink does not know of.
	Partitions func(topic string) (int, error)
	// TimerTime, if not nil, converts the time of a processing-time timer from the user code's clock to the slot's.
	TimerTime func(window.Time) window.Time
}

// Slot is one replica of the operator graph. It is not safe for concurrent use.
type Slot struct {
	// State is Config.State, which the slot's caller saves to the local store from time to time.
	State *state.View

	cfg Config
	ctx context.Context // for user code, which operators reach through callbacks
	// now is the processing time. It is the wall clock's, unless a TestStream owns it.
	now, wall window.Time
	script    *script
	lead      lead

	nodes    []*node
	steps    []*node  // those that stand for a user's step in a report
	stages   []*stage // those that run bundles of their input as it comes
	shuffles map[uint32]*shuffle
	sources  []*Source
	peers    []*peer
	ids      stored.IDs
	bags     *stored.Bags
	metrics  *stored.Metrics
	counts   *stored.Counts
	elements map[string]int64 // of the stages' tapped collections, in the open epoch

	relay       relaying
	storedPeers storedPeers
	// totals has the metrics of all slots, once the hub has told that all have finished.
	totals metric.Set

	pace      pace
	inboxTurn turn
	care      Care
	stall     stall
	// advancing is the node whose turn it is in an Advance.
	advancing *node
	// backlogs is the stored wire.Backlogs, or nil.
	backlogs []byte
	// migrations is what the stored manifest counts.
	migrations int

	position int64
	sent     int  // bytes of the elements that this epoch sends
	dirty    bool // something is not yet cut
	again    bool // Advance has work to do without new input

	spoke bool // an element or a watermark was sent since the script last asked

	// finalizers are those of the open epoch, and finalizing those of the one that is being committed.
	finalizers, finalizing []finalizer

	congested bool
	draining  bool
	announced bool // that this slot has finished
}

// Open builds a slot from its state. User code will run under ctx.
func Open(ctx context.Context, cfg Config) (*Slot, error) {
	s := &Slot{State: cfg.State, cfg: cfg, ctx: ctx, shuffles: map[uint32]*shuffle{}, elements: map[string]int64{}, again: true}
	s.bags = stored.NewBags(s.State, &s.ids)
	s.pace.Stopwatch, s.backlogs = untimed{}, s.State.Get(wire.BacklogsKey())
	s.recallDrain()
	s.relay.on = wire.Relays(s.State.Get(wire.SlotKey())) // The manifest's version depends on it.
	if err := s.checkManifest(); err != nil {
		return nil, err
	}
	for i := range cfg.Slots {
		s.peers = append(s.peers, newPeer(s.State, cfg.Outbox, cfg.Slot, i))
	}
	err := errors.Join(s.load(), s.loadMetrics(), s.buildGraph())
	if err == nil {
		err = s.loadBacklogs()
	}
	if err != nil {
		return nil, errors.Join(s.explain(err), s.Close(ctx))
	}
	s.logDrain()
	s.openRelay()
	s.resumeMarks()
	s.recallPromises()
	s.steps = lastOfEachStep(s.nodes)
	return s, s.State.Err()
}

// Advance does the work that the delivered records and the time have made due,
// as far as the budget and the pace allow, and moves the watermarks. It ends a round: no bundle stays open.
func (s *Slot) Advance(now window.Time) error {
	s.setClock(now)
	s.pace.startAdvance()
	s.again = s.pace.owed
	s.rest()
	if err := s.catchUp(); err != nil {
		return s.explain(err)
	}
	s.passTurns()
	finished := true
	for _, n := range s.nodes {
		if err := n.advance(); err != nil {
			return s.explain(err)
		}
		finished = finished && n.tracker.Out().Finished()
	}
	s.loadTables()
	if err := s.bags.Collect(); err != nil {
		return s.explain(err)
	}
	s.noteStall()
	s.pace.endRound()
	s.dropSourcesClaims()
	s.rest()

	s.pull()
	s.advanceRelay()
	s.controlFlow()
	s.dirty = s.dirty || s.script != nil && s.script.mustSpeak()
	if finished && !s.announced {
		s.announce()
	}
	return s.State.Err()
}

// explain prefers a failure of the local store to what followed from it.
func (s *Slot) explain(err error) error {
	if cause := s.State.Err(); cause != nil {
		return cause
	}
	return err
}

// Close tears the user's DoFns down.
func (s *Slot) Close(ctx context.Context) error {
	var err error
	for _, n := range s.nodes {
		if c, ok := n.operator.(closer); ok {
			err = errors.Join(err, c.close(ctx))
		}
	}
	return err
}
