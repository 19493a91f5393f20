package admin

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/kafka/conn"
	"github.com/weirstream/weir/internal/kafka/scan"
	"github.com/weirstream/weir/internal/wire"
)

// drainTimeout bounds how long a request whose sender has died blocks the readers of the internal topics.
const drainTimeout = 10 * time.Second

// DrainOptions are those that the client of PlanDrain must have.
func DrainOptions(id string) []kgo.Opt {
	return []kgo.Opt{kgo.TransactionalID(id + "-drain"), kgo.TransactionTimeout(drainTimeout), kgo.RecordPartitioner(kgo.ManualPartitioner())}
}

// Drain is the plan to drain an application.
type Drain struct {
	Status Status

	client *kgo.Client
	id     string
	topics Topics
}

// PlanDrain finds the application, and changes nothing. It refuses one that is run by a release which cannot drain.
func PlanDrain(ctx context.Context, client *kgo.Client, id string) (*Drain, error) {
	inv, status, err := describePatiently(ctx, client, id)
	switch {
	case err != nil:
		return nil, err
	case status.State == Unknown:
		return nil, fmt.Errorf("there is no application %s on these brokers: it has never run here, or it was reset; check --application-id", id)
	case status.State == Incomplete:
		return nil, fmt.Errorf("application %s has no topic %s, so it cannot run; %s", id, status.Missing[0], LostTopicAdvice)
	case len(inv.group.members) > 0 && IsExclusive(inv.group.protocol) && !status.DrainRequested:
		return nil, fmt.Errorf("the state of application %s is being migrated or moved by a seek; drain it once that has ended", id)
	case status.State != Finished && !status.DrainRequested:
		if err := status.checkCanDrain(id); err != nil {
			return nil, err
		}
	}
	return &Drain{Status: status, client: client, id: id, topics: Topics{inv.shuffle.Topic, inv.state.Topic, len(status.Slots)}}, nil
}

// DrainsUnevenly reports whether only some slots are known to drain. A request that crosses a rescale misses the new ones.
func (s Status) DrainsUnevenly() bool {
	drains := func(slot Slot) bool { return slot.Report.Draining }
	return slices.ContainsFunc(s.Slots, drains) && slices.ContainsFunc(s.Slots, func(slot Slot) bool { return !drains(slot) })
}

// describePatiently outlasts a change of leader or coordinator, and topics that are so new that a broker has not heard of them.
func describePatiently(ctx context.Context, client *kgo.Client, id string) (inv inventory, status Status, err error) {
	giveUp := time.Now().Add(leaderTimeout)
	err = conn.Retry(ctx, func() (_ bool, err error) {
		if inv, err = takeInventory(ctx, client, id); err == nil {
			status, err = inv.describe(ctx)
		}
		return !kerr.IsRetriable(err) || time.Now().After(giveUp), err
	})
	return inv, status, err
}

// Progress returns the application's present status.
func (d *Drain) Progress(ctx context.Context) (Status, error) {
	_, status, err := describePatiently(ctx, d.client, d.id)
	return status, err
}

// checkCanDrain goes by the last reports. A copy that has made none passes, and stops at the request if it is too old.
func (s Status) checkCanDrain(id string) error {
	if len(s.Processes) == 0 && lastWriterIsOld(s.Slots) {
		return fmt.Errorf("application %s was last run by a release of Weir that cannot drain; start it with a later one, and drain it then", id)
	}
	for i := range s.Processes {
		owner := &s.Processes[i]
		if lastWriterIsOld(slices.DeleteFunc(slices.Clone(s.Slots), func(slot Slot) bool { return slot.Owner != owner })) {
			return fmt.Errorf("the slots of application %s that %s has were last committed by a release of Weir that cannot drain; "+
				"upgrade every process, and run the command again once each has committed", id, owner)
		}
	}
	return nil
}

// lastWriterIsOld looks only at the latest report, because a quiet slot keeps that of an earlier owner.
func lastWriterIsOld(slots []Slot) bool {
	var last wire.Report
	for _, slot := range slots {
		if slot.Report.Time > last.Time {
			last = slot.Report
		}
	}
	return last.Time != 0 && !last.CanDrain
}

// Request asks every slot to drain, or none. To ask again does no harm. A person
// may have taken long over the plan, so it first checks that the plan still holds.
func (d *Drain) Request(ctx context.Context) error {
	now, err := PlanDrain(ctx, d.client, d.id)
	switch {
	case err != nil:
		return err
	case now.topics.State.ID != d.topics.State.ID:
		return fmt.Errorf("application %s was reset since it was looked up; run the command again", d.id)
	case now.Status.State == Finished:
		return nil
	}
	return now.send(ctx)
}

// send writes to both topics. A slot that runs reads only its inbox, and one that
// starts must know from its changelog, or its sources would get ahead of its inbox.
func (d *Drain) send(ctx context.Context) error {
	var records []*kgo.Record
	for slot := range int32(d.topics.Slots()) {
		records = append(records,
			&kgo.Record{Topic: d.topics.Shuffle.Name, Partition: slot, Value: wire.DrainRequest()},
			&kgo.Record{Topic: d.topics.State.Name, Partition: slot, Key: wire.DrainKey(), Value: wire.AppendChange(nil, wire.DrainValue())})
	}
	// An interrupt must not leave the transaction open.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), leaderTimeout)
	defer cancel()
	if err := d.client.BeginTransaction(); err != nil {
		return fmt.Errorf("beginning a transaction as %s-drain: %w", d.id, err)
	}
	for _, result := range d.client.ProduceSync(ctx, records...) {
		if result.Err != nil {
			_ = d.client.EndTransaction(ctx, kgo.TryAbort) // Otherwise it times out.
			return fmt.Errorf("no drain was requested: %w", conn.TopicError("writing to", result.Record.Topic, result.Err))
		}
	}
	if err := d.client.EndTransaction(ctx, kgo.TryCommit); err != nil {
		return fmt.Errorf("the drain may or may not have been requested, and it is safe to ask again: %w", err)
	}
	return nil
}

// drainRequested tells whether some slot has reported a drain, or a request is the last thing in the first changelog.
func (s Status) drainRequested(ctx context.Context, state *topic) (bool, error) {
	if slices.ContainsFunc(s.Slots, func(slot Slot) bool { return slot.Report.Draining }) {
		return true, nil
	}
	if s.State != Stopped {
		return false, nil
	}
	const recordAndMarker = 2
	all := state.spans[0]
	records, _, err := state.reader.Head(ctx, 0, scan.Span{Start: max(all.End-recordAndMarker, all.Start), End: all.End})
	return slices.ContainsFunc(records, func(r *kgo.Record) bool { return slices.Equal(r.Key, wire.DrainKey()) }), err
}
