package process

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/internal/app/admin"
	"github.com/weirstream/weir/internal/state"
	"github.com/weirstream/weir/internal/wire"
)

// restore brings the slot's local store up to the end of its changelog, and returns that offset.
func (w *worker) restore(ctx context.Context) (*state.SlotStore, int64, error) {
	slot, changelog := w.lease.slot, w.topics.state
	if err := w.awaitPredecessor(ctx); err != nil {
		return nil, 0, err
	}
	// This is the high watermark. The last stable offset could stop short of committed records.
	end, err := listOffset(ctx, kadm.NewClient(w.admin).ListEndOffsets, changelog.Name, slot)
	if err != nil {
		return nil, 0, err
	}
	store, err := w.openStore()
	if err != nil {
		return nil, 0, err
	}
	// Half the broker's figure leaves room for a slow restore and for clocks that differ.
	offset, err := store.Load(ctx, state.Changelog{TopicID: changelog.ID, End: end, TombstoneLife: admin.TombstoneLife / 2})
	if err != nil || offset == end {
		return store, offset, err
	}

	w.Log.Debug("restoring", "slot", slot, "from", offset, "to", end)
	r, err := w.newReader(changelog.Name, slot, offset)
	if err != nil {
		return nil, 0, err
	}
	defer r.client.Close()
	start := offset
	w.watch.Restoring(0, end-start)
	for offset < end {
		records, err := r.poll(ctx)
		if err != nil {
			return nil, 0, err
		}
		var changes []state.Entry
		for _, record := range records {
			if offset = record.Offset + 1; record.Attrs.IsControl() {
				continue
			}
			value, err := wire.ParseChange(record.Key, record.Value)
			if err != nil {
				return nil, 0, unreadable(record, err)
			}
			changes = append(changes, state.Entry{Key: record.Key, Value: value})
		}
		if err := store.Write(changes, offset); err != nil {
			return nil, 0, err
		}
		w.watch.Restoring(min(offset, end)-start, end-start)
	}
	return store, offset, nil
}

// awaitPredecessor waits for the outcome of any transaction that the slot's last owner has got past the fence.
func (w *worker) awaitPredecessor(ctx context.Context) error {
	req := kmsg.NewPtrOffsetFetchRequest()
	req.RequireStable = true
	group := kmsg.NewOffsetFetchRequestGroup()
	group.Group = w.ApplicationID
	group.Topics = []kmsg.OffsetFetchRequestGroupTopic{{
		Topic: w.topics.shuffle.Name, TopicID: w.topics.shuffle.ID, Partitions: []int32{int32(w.lease.slot)},
	}}
	req.Groups = []kmsg.OffsetFetchRequestGroup{group}

	err := retry(ctx, func() (bool, error) {
		// For this request franz-go would keep to the coordinator that it knows, even a dead one.
		coordinator := kadm.NewClient(w.admin).FindGroupCoordinators(ctx, w.ApplicationID)[w.ApplicationID]
		if coordinator.Err != nil {
			return !kerr.IsRetriable(coordinator.Err), coordinator.Err
		}
		resp, err := req.RequestWith(ctx, w.admin.Broker(int(coordinator.NodeID)))
		if err != nil {
			return isPermanent(err), err
		}
		for _, g := range resp.Groups {
			err = errors.Join(err, kerr.ErrorForCode(g.ErrorCode))
			for _, t := range g.Topics {
				for _, p := range t.Partitions {
					err = errors.Join(err, kerr.ErrorForCode(p.ErrorCode))
				}
			}
		}
		return !kerr.IsRetriable(err) || errors.Is(err, kerr.UnknownTopicID), err
	})
	if err != nil {
		return fromKafka(fmt.Errorf("reading the offsets of group %q: %w", w.ApplicationID, err))
	}
	return nil
}
