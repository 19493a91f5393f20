package admin

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/wire"
)

// manifest returns the latest of the first slot that has one. It may have to read all of that slot's changelog.
func (t *topic) manifest(ctx context.Context) (m wire.Manifest, found bool, err error) {
	key := string(wire.ManifestKey())
	for partition, span := range t.spans {
		log := &changelog{topic: t.reader, slot: int32(partition), unread: span, wanted: func(k []byte) bool { return string(k) == key }}
		value, err := log.latest(ctx, key)
		if value != nil && err == nil {
			m, err = wire.ParseManifest(value)
		}
		if err != nil {
			return m, false, fmt.Errorf("topic %s, partition %d: %w", t.Name, partition, err)
		} else if value != nil {
			return m, true, nil
		}
	}
	return m, false, nil
}

// findSetByHand tells the offsets that Kafka's own tool may have set from those of another program: they are in topics that the application reads.
func (inv *inventory) findSetByHand(ctx context.Context) error {
	if len(inv.group.others) == 0 || inv.state == nil {
		return nil
	}
	if _, err := inv.examine(ctx, inv.state, stateSettings, checkStateRecord); err != nil {
		return nil //nolint:nilerr // A topic that is not known to be Weir's vouches for no offset.
	}
	manifest, found, err := inv.state.manifest(ctx)
	if !found {
		return err
	}
	steps := slices.Collect(maps.Values(manifest.Steps))
	inv.group.others = slices.DeleteFunc(inv.group.others, func(o kadm.Offset) bool {
		read := o.Topic == ShuffleTopic(inv.group.name) || slices.ContainsFunc(steps, func(step wire.Step) bool { return step.Reads(o.Topic) })
		if read {
			inv.group.setByHand = append(inv.group.setByHand, o)
		}
		return read
	})
	return nil
}

// find refuses an id that is no application's.
func find(ctx context.Context, client *kgo.Client, id string) (inventory, error) {
	inv, err := takeInventory(ctx, client, id)
	switch {
	case err != nil:
	case inv.state == nil:
		err = fmt.Errorf("there is no application %s on these brokers: it has never run here, or it was reset; check --application-id", id)
	case !inv.group.usedByWeir():
		err = inv.checkOurs(ctx)
	}
	return inv, err
}

// Check refuses an id that is no application's.
func Check(ctx context.Context, client *kgo.Client, id string) error {
	_, err := find(ctx, client, id)
	return err
}

// CheckStopped also refuses an application whose group has a member.
func CheckStopped(ctx context.Context, client *kgo.Client, id string) error {
	inv, err := find(ctx, client, id)
	if err == nil && len(inv.group.members) > 0 {
		return liveError(id, inv.group.members)
	}
	return err
}

// ReadManifest reports false for an application that has committed nothing.
func ReadManifest(ctx context.Context, client *kgo.Client, id string) (wire.Manifest, bool, error) {
	inv, err := find(ctx, client, id)
	if err != nil {
		return wire.Manifest{}, false, err
	}
	return inv.state.manifest(ctx)
}
