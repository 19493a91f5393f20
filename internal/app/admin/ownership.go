package admin

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/kafka/conn"
	"github.com/weirstream/weir/internal/wire"
)

// sampledPartitions is how many partitions of a topic have their first records checked.
const sampledPartitions = 4

// evidence is what speaks for a topic in which no foreign record was found.
type evidence struct {
	// proven is set by a record that only Weir writes, or by all the settings with which it creates the topic.
	proven bool
	// fit is set if the runner would accept the topic's settings. Many a compacted topic is fit by chance.
	fit bool
}

// checkOurs refuses a group or a topic that merely has one of the application's names.
func (inv inventory) checkOurs(ctx context.Context) error {
	if err := inv.group.checkOurs(); err != nil {
		return err
	}
	shuffle, err := inv.examine(ctx, inv.shuffle, shuffleSettings, checkShuffleRecord)
	if err != nil {
		return err
	}
	state, err := inv.examine(ctx, inv.state, stateSettings, checkStateRecord)
	if err != nil {
		return err
	}
	// Kafka deletes a topic's offsets with it, so these are not those of an earlier topic.
	shuffle.proven = shuffle.proven || slices.ContainsFunc(inv.group.ours, func(o kadm.Offset) bool { return o.Topic == ShuffleTopic(inv.group.name) })
	// Topics that were made by hand may be empty, and are then known only as a pair.
	pair := inv.shuffle != nil && inv.state != nil && inv.shuffle.Partitions == inv.state.Partitions

	const reason = "it has neither Weir's records nor Weir's settings"
	switch {
	case inv.shuffle != nil && !shuffle.vouchedFor(pair, state):
		return notOurs("topic "+inv.shuffle.Name, reason)
	case inv.state != nil && !state.vouchedFor(pair, shuffle):
		return notOurs("topic "+inv.state.Name, reason)
	}
	return nil
}

func (e evidence) vouchedFor(pair bool, other evidence) bool {
	return e.proven || e.fit && pair && (other.proven || other.fit)
}

// recordCheck refuses a record that Weir cannot have written, and tells whether only Weir can have.
type recordCheck func(r *kgo.Record, slots int) (proof bool, err error)

func checkShuffleRecord(r *kgo.Record, slots int) (bool, error) {
	if r.Value == nil {
		return false, nil
	}
	_, err := wire.Unpack(r.Value, slots)
	return true, err
}

func checkStateRecord(r *kgo.Record, _ int) (bool, error) {
	value, err := wire.ParseChange(r.Key, r.Value)
	switch {
	case err != nil:
		return false, err
	case !r.Attrs.IsTransactional() && !wire.IsDeathKey(r.Key):
		return false, errors.New("it was written outside a transaction")
	case len(r.Key) != 1 || wire.Space(r.Key[0]) != wire.SpaceManifest:
		return false, nil
	}
	manifest, err := wire.ParseManifest(value)
	return manifest.Version > 0 && manifest.Slots > 0, err
}

func (inv inventory) examine(ctx context.Context, t *topic, settings map[string]string, check recordCheck) (evidence, error) {
	if t == nil {
		return evidence{}, nil
	}
	e, err := inv.compareSettings(ctx, t.Name, settings)
	if err != nil {
		return e, err
	}
	for partition, sampled := 0, 0; partition < len(t.spans) && sampled < sampledPartitions; partition++ {
		records, _, err := t.reader.Head(ctx, int32(partition), t.spans[partition])
		if err != nil {
			return e, err
		}
		for _, r := range records {
			proof, err := check(r, t.Partitions)
			if err != nil {
				return e, notOurs("topic "+t.Name, fmt.Sprintf("of its record %d@%d, %v", partition, r.Offset, err))
			}
			e.proven = e.proven || proof
		}
		sampled += min(len(records), 1)
	}
	return e, nil
}

func (inv inventory) compareSettings(ctx context.Context, name string, want map[string]string) (evidence, error) {
	have, err := conn.TopicSettings(ctx, inv.client, name)
	if err != nil {
		return evidence{}, conn.TopicError("reading the settings of", name, err)
	}
	e := evidence{proven: true, fit: true}
	for key, value := range want {
		if !isAsCreated(have[key], value) {
			e.proven, e.fit = false, e.fit && !slices.Contains(essentialSettings, key)
		}
	}
	return e, nil
}
