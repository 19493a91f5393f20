package sim

import (
	"bytes"
	"context"
	"fmt"
	"maps"

	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/internal/model/metric"
	"github.com/weirstream/weir/internal/model/watermark"
	"github.com/weirstream/weir/internal/model/window"
	"github.com/weirstream/weir/internal/state"
)

// replica is one slot with its partitions of the two topics.
type replica struct {
	*Cluster
	index int

	// What is committed.
	inbox     [][]byte
	changelog []state.Entry
	position  int64
	progress  []engine.Progress
	metrics   metric.Set
	result    metric.Set
	// told has the last mark that the slot has sent on each edge to each slot.
	told               map[route]watermark.Mark
	unread, peakUnread int

	stalledUntil    window.Time
	disk, otherDisk *state.Memory

	// What a crash loses.
	slot           *engine.Slot
	feeds          []*feed
	open, inFlight *effects
	reached        []engine.Progress
}

// effects is an epoch.
type effects struct {
	engine.Epoch
	records  []sent
	writes   []written
	changes  []state.Entry
	progress []engine.Progress
	metrics  metric.Set
}

type sent struct {
	to     int
	record []byte
}

func newReplica(c *Cluster, index int) *replica {
	return &replica{Cluster: c, index: index, disk: &state.Memory{}, otherDisk: &state.Memory{}, told: map[route]watermark.Mark{}}
}

// Send implements engine.Outbox.
func (r *replica) Send(slot int, record []byte) {
	r.open.records = append(r.open.records, sent{slot, bytes.Clone(record)})
}

func (r *replica) logChange(key string, value []byte) {
	r.open.changes = append(r.open.changes, state.Entry{Key: []byte(key), Value: bytes.Clone(value)})
}

func (r *replica) start(ctx context.Context) error {
	if r.disk.Offset == state.Uncommitted {
		r.loseDisk()
	}
	end := int64(len(r.changelog))
	if err := r.disk.Write(r.changelog[r.disk.Offset:], end); err != nil {
		return err
	}
	view, err := state.NewView(r.disk, end, r.CacheBytes, r.logChange)
	if err != nil {
		return err
	}
	r.open = &effects{}
	r.slot, err = engine.Open(ctx, engine.Config{
		Plan: r.Plan, Slot: r.index, Slots: r.Slots, State: view, Outbox: r, Harness: r.Harness, Log: quiet,
		Budget: r.Budget, BundleSize: r.BundleSize, InboxLimit: r.InboxLimit, RecordLimits: r.recordLimits(),
	})
	if err != nil {
		return err
	}
	if at := r.slot.Position(); at != r.position {
		return fmt.Errorf("the slot starts at offset %d of its inbox, which is consumed up to %d", at, r.position)
	}
	r.feeds, r.reached, r.metrics = nil, r.progress, maps.Clone(r.slot.Metrics())
	for _, source := range r.slot.Sources() {
		r.feeds = append(r.feeds, &feed{Source: source, topic: r.Topic(source.Read.Topic, 1)})
	}
	r.result, _ = r.slot.Result()
	return nil
}

func (r *replica) idle() bool {
	for _, f := range r.feeds {
		if r.slot != nil && (f.answer != nil || r.canRead(f) && !r.slot.Paused()) {
			return false
		}
	}
	return r.slot != nil && r.inFlight == nil && !r.slot.Dirty() &&
		r.slot.Position() == int64(len(r.inbox)) && r.slot.WakeAt() > r.Now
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
		if err := r.slot.Deliver(r.slot.Position(), r.inbox[r.slot.Position()], r.Now); err != nil {
			return err
		}
	}
	if err := r.slot.Advance(r.Now); err != nil {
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
	if err := r.commitWrites(e.writes); err != nil {
		return err
	}
	for _, record := range r.inbox[r.position:e.Position] {
		r.unread -= len(record)
	}
	for _, s := range e.records {
		if err := r.checkMarks(s); err != nil {
			return err
		}
		r.replicas[s.to].receive(s.record)
	}
	r.changelog = append(r.changelog, e.changes...)
	r.position, r.progress, r.metrics, r.inFlight = e.Position, e.progress, e.metrics, nil
	if r.OnCommit != nil {
		r.OnCommit(r.Cluster)
	}
	if !tellSlot {
		return nil
	}
	r.result = e.Metrics
	return r.slot.Committed(int64(len(r.changelog)))
}

func (r *replica) receive(record []byte) {
	r.inbox = append(r.inbox, record)
	r.unread += len(record)
	r.peakUnread = max(r.peakUnread, r.unread)
}

func (r *replica) save() {
	if r.slot != nil {
		r.slot.State.Save()
	}
}

func (r *replica) loseDisk() { r.disk = &state.Memory{} }

func (r *replica) swapDisk() { r.disk, r.otherDisk = r.otherDisk, r.disk }

func (r *replica) crash(ctx context.Context) error {
	slot := r.slot
	r.slot, r.open, r.inFlight = nil, nil, nil
	if slot == nil {
		return nil
	}
	return slot.Close(ctx)
}
