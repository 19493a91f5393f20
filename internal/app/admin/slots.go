package admin

import (
	"context"
	"fmt"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/kafka/conn"
	"github.com/weirstream/weir/internal/wire"
)

// A topic's partitions can only grow, so after a rescale an application may have fewer slots than that.

// slots returns their number as the changelogs have it, or 0 if nothing is committed. It reads little: every
// commit of a slot ends with an entry that tells, and a partition that is no slot's ends with a manifest.
func (t *topic) slots(ctx context.Context) (int, error) {
	own, manifest := string(wire.SlotKey()), string(wire.ManifestKey())
	for partition, span := range t.spans {
		log := &changelog{topic: t.reader, slot: int32(partition), unread: span, wanted: func(key []byte) bool { return string(key) == own || string(key) == manifest }}
		for log.found[own] == nil && log.found[manifest] == nil && log.more() {
			if err := log.stepBack(ctx); err != nil {
				return 0, fmt.Errorf("finding the number of slots in topic %s, partition %d: %w", t.Name, partition, err)
			}
		}
		if log.found[manifest] != nil {
			m, err := wire.ParseManifest(log.found[manifest])
			return m.Slots, t.checkSlots(m.Slots, err)
		} else if log.found[own] != nil {
			slots, err := wire.SlotsIn(log.found[own])
			return slots, t.checkSlots(slots, err)
		}
	}
	return 0, nil
}

func (t *topic) checkSlots(slots int, err error) error {
	if err == nil && (slots < 1 || slots > t.Partitions) {
		err = fmt.Errorf("it has %d partitions, and the state of %d slots; %s", t.Partitions, slots, LostTopicAdvice)
	}
	if err != nil {
		return fmt.Errorf("internal topic %s: %w", t.Name, err)
	}
	return nil
}

// slots returns the number that the application has. It must have both topics.
func (inv inventory) slots(ctx context.Context) (int, error) {
	all := min(inv.shuffle.Partitions, inv.state.Partitions)
	for _, p := range inv.group.members {
		if len(p.Slots) > 0 && p.Slots[len(p.Slots)-1] == all-1 {
			return all, nil
		}
	}
	slots, err := inv.state.slots(ctx)
	if slots == 0 {
		return all, err
	}
	return min(slots, all), err
}

// Grow gives an internal topic at least so many partitions, and waits until they have leaders.
func Grow(ctx context.Context, client *kgo.Client, t conn.Topic, partitions int) (conn.Topic, error) {
	if t.Partitions >= partitions {
		return t, nil
	}
	answers, err := kadm.NewClient(client).UpdatePartitions(ctx, partitions, t.Name)
	if answer := answers[t.Name]; err == nil && answer.Err != nil {
		err = fmt.Errorf("%w %s", answer.Err, answer.ErrMessage)
	}
	if err != nil {
		return t, fmt.Errorf("giving topic %s %d partitions, which needs the right to Alter it: %w", t.Name, partitions, err)
	}
	t.Partitions = partitions
	return t, conn.Retry(ctx, func() (bool, error) {
		ends, err := kadm.NewClient(client).ListEndOffsets(ctx, t.Name)
		if err == nil {
			err = ends.Error()
		}
		if err == nil && len(ends[t.Name]) < partitions {
			err = fmt.Errorf("topic %s does not have its new partitions yet", t.Name)
		}
		return err == nil || conn.IsPermanent(err), err
	})
}
