package sim

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/internal/model/metric"
	"github.com/weirstream/weir/internal/model/watermark"
	"github.com/weirstream/weir/internal/model/window"
	"github.com/weirstream/weir/internal/state"
	"github.com/weirstream/weir/internal/wire"
)

// replica is one slot with its partitions of the two topics.
type replica struct {
	cluster *Cluster
	index   int

	// What is committed.
	inbox     [][]byte
	changelog []state.Entry
	position  int64
	progress  []wire.Progress
	metrics   metric.Set
	result    metric.Set
	// told has the last mark that the slot has sent on each edge to each slot, and the last summary that it has got.
	told               map[route]watermark.Mark
	unread, peakUnread int

	stalledUntil window.Time
	// The slot runs on machine, and may move back to otherMachine.
	machine, otherMachine machine
	standby               standby
	crashed               bool // the machine's last process did
	saves                 int

	// What a crash loses.
	slot           *engine.Slot
	feeds          []*feed
	open, inFlight *effects
	reached        []wire.Progress
}

// effects is an epoch.
type effects struct {
	engine.Epoch
	records  []sent
	writes   []written
	changes  []state.Entry
	progress []wire.Progress
	metrics  metric.Set
}

type sent struct {
	to     int
	record []byte
}

func newReplica(c *Cluster, index int) *replica {
	return &replica{
		cluster: c, index: index, told: map[route]watermark.Mark{},
		machine: newMachine(&c.Config, index, "a"), otherMachine: newMachine(&c.Config, index, "b"),
		standby: standby{machine: newMachine(&c.Config, index, "c")},
	}
}

// Send implements engine.Outbox.
func (r *replica) Send(slot int, record []byte) {
	r.open.records = append(r.open.records, sent{slot, bytes.Clone(record)})
}

func (r *replica) logChange(key string, value []byte) {
	r.open.changes = append(r.open.changes, state.Entry{Key: []byte(key), Value: bytes.Clone(value)})
}

// restore brings the local store up to the end of the changelog.
func (r *replica) restore(ctx context.Context) (*state.View, error) {
	c, end := r.cluster, int64(len(r.changelog))
	store, offset, err := r.machine.open(ctx, end)
	if err != nil {
		return nil, err
	}
	switch {
	case offset == 0 && end > 0:
		c.Rebuilt++
	case offset > 0 && r.crashed:
		c.Recovered++
	}
	if r.standby.handedOver > 0 {
		if offset != r.standby.handedOver {
			return nil, fmt.Errorf("a standby had the changelog up to %d, and takes the slot over from %d", r.standby.handedOver, offset)
		}
		c.TakenOver++
	}
	r.crashed, r.standby.handedOver = false, 0
	if err := store.Write(r.changelog[offset:], end); err != nil {
		return nil, err
	}
	if c.Config.StateDir != "" {
		if err := checkStore(store, c.State(r.index)); err != nil {
			return nil, err
		}
	}
	return state.NewView(store, end, c.Config.CacheBytes, r.logChange)
}

func (r *replica) start(ctx context.Context) error {
	view, err := r.restore(ctx)
	if err != nil {
		return err
	}
	cfg := &r.cluster.Config
	r.open = &effects{}
	r.slot, err = engine.Open(ctx, engine.Config{
		Plan: cfg.Plan, Slot: r.index, Slots: cfg.Slots, State: view, Outbox: r, Harness: cfg.Harness, Log: cfg.Log, TimerTime: cfg.TimerTime,
		Budget: cfg.Budget, BundleSize: cfg.BundleSize, InboxLimit: cfg.InboxLimit, RecordLimits: r.cluster.recordLimits(), Partitions: r.cluster.countPartitions,
		Mixed: cfg.Mixed, MayRelay: func(bool) bool { return cfg.Relays(r.cluster, r.index) }, RelayInterval: cfg.RelayInterval,
	})
	if err != nil {
		return err
	}
	if cfg.Slow {
		r.slot.Pace(newStopwatch(r.cluster.rand.Uint64()), slice)
	}
	if at := r.slot.Position(); at != r.position {
		return fmt.Errorf("the slot starts at offset %d of its inbox, which is consumed up to %d", at, r.position)
	}
	r.feeds, r.reached, r.metrics = nil, r.progress, maps.Clone(r.slot.Metrics())
	for _, source := range r.slot.Sources() {
		r.feeds = append(r.feeds, r.cluster.newFeed(source))
	}
	r.result, _ = r.slot.Result()
	return nil
}

func (r *replica) idle() bool {
	for _, f := range r.feeds {
		if r.slot != nil && (f.answer != nil || r.canRead(f) && !r.slot.Paused() && !r.slot.Stalled()) {
			return false
		}
	}
	return r.slot != nil && r.inFlight == nil && !r.slot.Dirty() &&
		(r.slot.Position() == int64(len(r.inbox)) || r.slot.Stalled()) && r.slot.WakeAt() > r.cluster.Now
}

// work delivers up to limit records from each partition, and advances.
func (r *replica) work(ctx context.Context, limit func() int) error {
	if r.slot == nil {
		if err := r.start(ctx); err != nil {
			return err
		}
	}
	if r.slot.Full() {
		return nil
	}
	for _, f := range r.feeds {
		if err := r.read(f, limit); err != nil {
			return err
		}
	}
	for records := limit(); records > 0 && r.slot.Position() < int64(len(r.inbox)) && !r.slot.Full(); records-- {
		if !r.slot.Takes(r.inbox[r.slot.Position()]) {
			break
		}
		if err := r.slot.Deliver(r.slot.Position(), r.inbox[r.slot.Position()], r.cluster.Now); err != nil {
			return err
		}
	}
	if err := r.slot.Advance(r.cluster.Now); err != nil {
		return err
	}
	for _, f := range r.feeds {
		r.probe(f)
	}
	return r.checkProgress()
}

func (r *replica) cut() (err error) {
	if r.slot == nil || r.inFlight != nil || !r.slot.Dirty() {
		return nil
	}
	e := r.open
	e.Epoch, err = r.slot.Cut()
	e.progress, e.metrics = r.slot.Progress(), maps.Clone(r.slot.Metrics())
	r.inFlight, r.open = e, &effects{}
	return err
}

// commit makes the epoch in flight visible.
func (r *replica) commit(tellSlot bool) error {
	e := r.inFlight
	if e == nil {
		return nil
	}
	if err := r.cluster.commitWrites(e.writes); err != nil {
		return err
	}
	for _, record := range r.inbox[r.position:e.Position] {
		r.unread -= len(record)
	}
	for _, s := range e.records {
		if err := r.checkMarks(s); err != nil {
			return err
		}
		r.cluster.replicas[s.to].receive(s.record)
	}
	r.changelog = append(r.changelog, e.changes...)
	if slices.ContainsFunc(e.changes, func(c state.Entry) bool { return c.Value != nil && bytes.Equal(c.Key, wire.BacklogsKey()) }) {
		r.cluster.Backlogged++
	}
	r.position, r.progress, r.metrics, r.inFlight = e.Position, e.progress, e.metrics, nil
	end := int64(len(r.changelog))
	r.cluster.countCommit()
	if r.cluster.Config.OnCommit != nil {
		r.cluster.Config.OnCommit(r.cluster)
	}
	if !tellSlot {
		return nil
	}
	r.result = e.Metrics
	return r.slot.Committed(end)
}

func (r *replica) receive(record []byte) {
	r.inbox = append(r.inbox, record)
	r.unread += len(record)
	r.peakUnread = max(r.peakUnread, r.unread)
}

// persistEvery leaves most saves in memory, where a crash loses them.
const persistEvery = 4

func (r *replica) save() error {
	if r.slot == nil {
		return nil
	}
	r.slot.State.Save()
	r.saves++
	if r.saves%persistEvery != 0 {
		return nil
	}
	return r.machine.persist()
}

// drop loses what the slot has not committed. Its process goes on.
func (r *replica) drop(ctx context.Context) error {
	slot := r.slot
	r.slot, r.open, r.inFlight, r.standby.handedOver = nil, nil, nil, 0
	r.machine.release()
	if slot == nil {
		return nil
	}
	return slot.Close(ctx)
}

func (r *replica) crash(ctx context.Context) error {
	r.crashed = true
	return errors.Join(r.drop(ctx), r.machine.exit(false))
}

// move takes the slot to a machine that has none of its state.
func (r *replica) move(ctx context.Context) error { return errors.Join(r.drop(ctx), r.machine.erase()) }

// moveBack takes the slot to its other machine, and leaves its store on this one.
func (r *replica) moveBack(ctx context.Context) error {
	err := errors.Join(r.drop(ctx), r.machine.exit(true))
	r.machine, r.otherMachine, r.crashed = r.otherMachine, r.machine, false
	return err
}
