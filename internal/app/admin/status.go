package admin

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/kafka/conn"
	"github.com/weirstream/weir/internal/wire"
)

// State is an application's state in one word. The words are a public contract.
type State string

// The states of an application.
const (
	// Unknown has neither topics nor offsets.
	Unknown State = "unknown"
	// Incomplete lacks an internal topic.
	Incomplete State = "incomplete"
	// NeverStarted has its topics, but no process, and has written nothing.
	NeverStarted State = "never_started"
	// Rebalancing has processes, and a slot without an owner.
	Rebalancing State = "rebalancing"
	Running     State = "running"
	Stopped     State = "stopped"
	Finished    State = "finished"
)

// Status is an application as of its slots' last commits.
type Status struct {
	State State
	// DrainRequested stays set once the drain has finished the application.
	DrainRequested bool
	// Missing has the internal topics that an incomplete application lacks.
	Missing   []string
	Processes []Process
	Slots     []Slot
	Sources   []Source
	// Unlisted has the source topics whose partitions are not known: they are on another cluster, or are gone, or the client may not describe them.
	Unlisted []string
	// SetByHand lists the source topics in which another tool has set offsets.
	SetByHand []string

	instance string // as in a bulletin
}

// Slot is the status of one slot.
type Slot struct {
	// Owner is nil if no process has the slot.
	Owner *Process
	// Inbox is nil, and Report is the zero value, if the group has no offset for the slot.
	Inbox  *Lag
	Report wire.Report
}

// Describe finds an application's status. Its work does not grow with the state or the backlog.
// A caller that has the pipeline may give the topics that it reads, which Kafka knows only from the first commit on.
func Describe(ctx context.Context, client *kgo.Client, id string, reads ...wire.TopicRead) (Status, error) {
	inv, err := takeInventory(ctx, client, id)
	if err != nil {
		return Status{}, err
	}
	return inv.describe(ctx, reads...)
}

func (inv inventory) describe(ctx context.Context, reads ...wire.TopicRead) (_ Status, err error) {
	id := inv.group.name
	// A stray record or offset must not hide the status of what is plainly Weir's.
	if !inv.group.usedByWeir() {
		if err := inv.checkOurs(ctx); err != nil {
			return Status{}, err
		}
		if inv.shuffle == nil && inv.state == nil {
			return Status{State: Unknown}, nil
		}
	}
	s := Status{Processes: inv.group.members}
	if inv.shuffle == nil {
		s.Missing = append(s.Missing, ShuffleTopic(id))
	}
	if inv.state == nil {
		s.Missing = append(s.Missing, StateTopic(id))
	}
	if len(s.Missing) > 0 {
		s.State = Incomplete
		return s, nil
	}
	s.instance = InstanceOf(inv.state.Topic)
	if err := s.findSlots(ctx, inv); err != nil {
		return Status{}, err
	}
	if err := s.findSources(ctx, inv, reads); err != nil {
		return Status{}, err
	}
	s.State = s.judge()
	if s.State == Stopped {
		s.State, err = stoppedOrNeverStarted(ctx, inv.client, inv.state.Name)
	}
	if err == nil {
		s.DrainRequested, err = s.drainRequested(ctx, inv.state)
	}
	return s, err
}

// leaderTimeout is how long a status waits for a partition that has no leader.
const leaderTimeout = 30 * time.Second

func stoppedOrNeverStarted(ctx context.Context, client *kgo.Client, stateTopic string) (State, error) {
	ctx, cancel := context.WithTimeout(ctx, leaderTimeout)
	defer cancel()
	var written bool
	err := conn.Retry(ctx, func() (_ bool, err error) {
		written, err = everWritten(ctx, client, stateTopic)
		return err == nil || conn.IsPermanent(err), err
	})
	if written || err != nil {
		return Stopped, err
	}
	return NeverStarted, nil
}

func (s *Status) findSlots(ctx context.Context, inv inventory) error {
	slots, err := inv.slots(ctx)
	if err != nil {
		return err
	}
	s.Slots = make([]Slot, slots)
	for i, p := range s.Processes {
		for _, slot := range p.Slots {
			if slot >= 0 && slot < len(s.Slots) {
				s.Slots[slot].Owner = &s.Processes[i]
			}
		}
	}
	for _, o := range inv.group.ours {
		if retired := int(o.Partition) >= slots && int(o.Partition) < inv.shuffle.Partitions; o.Topic != inv.shuffle.Name || retired {
			continue
		}
		report, err := reportOf(o)
		if err != nil {
			return err
		}
		lag, err := inv.shuffle.lag(ctx, o.Partition, o.At, report.Finished)
		if err != nil {
			return err
		}
		s.Slots[o.Partition].Inbox, s.Slots[o.Partition].Report = &lag, report
	}
	return nil
}

func reportOf(o kadm.Offset) (wire.Report, error) {
	report, err := wire.ParseReport(o.Metadata)
	if err != nil {
		err = fmt.Errorf("cannot read the report with the group's offset for topic %s, partition %d: %w; use the weir command of the pipeline's release", o.Topic, o.Partition, err)
	}
	return report, err
}

func (s *Status) judge() State {
	switch {
	case !slices.ContainsFunc(s.Slots, func(slot Slot) bool { return !slot.Report.Finished }):
		return Finished
	case len(s.Processes) == 0:
		return Stopped
	case slices.ContainsFunc(s.Slots, func(slot Slot) bool { return slot.Owner == nil }):
		return Rebalancing
	}
	return Running
}
