package admin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/kafka/conn"
)

// Topics are an application's internal topics.
type Topics struct {
	Shuffle, State conn.Topic
	// slots is 0 if there is one for each partition.
	slots int
}

// Slots is the application's parallelism.
func (t Topics) Slots() int { return cmp.Or(t.slots, t.State.Partitions) }

// defaultSlots is the parallelism of a new application that was given none.
const defaultSlots = 4

// LostTopicAdvice ends the error about an internal topic that has lost records.
const LostTopicAdvice = "restore the topic, use a new application id, or start from the beginning with `weir app reset`"

// EnsureTopics finds the internal topics, or creates them with so many slots. Copies may race to do so.
// Zero slots means the default, and a replication factor of zero the broker's.
func EnsureTopics(ctx context.Context, client *kgo.Client, id string, slots, replicationFactor int) (t Topics, err error) {
	if err := checkNothingIsMissing(ctx, client, id); err != nil {
		return t, err
	}
	state := newTopic{StateTopic(id), cmp.Or(slots, defaultSlots), replicationFactor, stateSettings, dispensables}
	if t.State, err = state.ensure(ctx, client); err != nil {
		return t, err
	}
	shuffle := newTopic{ShuffleTopic(id), t.State.Partitions, replicationFactor, shuffleSettings, dispensables}
	if t.Shuffle, err = shuffle.ensure(ctx, client); err != nil {
		return t, err
	}
	return t.inspect(ctx, client)
}

// FindTopics is EnsureTopics that creates nothing. It reports false if the application has yet to have its topics.
func FindTopics(ctx context.Context, client *kgo.Client, id string) (t Topics, found bool, err error) {
	if err := checkNothingIsMissing(ctx, client, id); err != nil {
		return t, false, err
	}
	if t.State, err = conn.FindTopic(ctx, client, StateTopic(id)); err == nil {
		t.Shuffle, err = conn.FindTopic(ctx, client, ShuffleTopic(id))
	}
	if errors.Is(err, kerr.UnknownTopicOrPartition) {
		return t, false, nil
	} else if err == nil {
		t, err = t.inspect(ctx, client)
	}
	return t, err == nil, err
}

// inspect checks the topics, and adds their limits and the number of slots.
func (t Topics) inspect(ctx context.Context, client *kgo.Client) (_ Topics, err error) {
	// If it is new, a broker may not know it yet, and it has no state.
	written, writtenErr := everWritten(ctx, client, t.State.Name)
	if written || writtenErr != nil {
		var changelogs *topic
		if changelogs, err = findTopic(ctx, client, t.State.Name); changelogs != nil && err == nil {
			t.slots, err = changelogs.slots(ctx)
		}
	}
	if err != nil {
		return t, err
	}
	// A rescale that was cut short may have grown only the state topic.
	if t.Shuffle.Partitions > t.State.Partitions || t.Shuffle.Partitions < t.Slots() {
		return t, fmt.Errorf("topic %s has %d partitions and topic %s has %d, but both must have one for each slot; use a new application id",
			t.Shuffle.Name, t.Shuffle.Partitions, t.State.Name, t.State.Partitions)
	}
	stateHas, stateErr := newTopic{name: t.State.Name, settings: stateSettings}.checkSettings(ctx, client)
	shuffleHas, shuffleErr := newTopic{name: t.Shuffle.Name, settings: shuffleSettings}.checkSettings(ctx, client)
	return Topics{t.Shuffle.WithLimits(shuffleHas), t.State.WithLimits(stateHas), t.Slots()}, errors.Join(stateErr, shuffleErr)
}

// newTopic is an internal topic as Weir would create it.
type newTopic struct {
	name                          string
	partitions, replicationFactor int
	settings                      map[string]string
	// dispensables are the settings that it may be created without.
	dispensables []dispensable
}

func (t newTopic) ensure(ctx context.Context, client *kgo.Client) (conn.Topic, error) {
	var found conn.Topic
	created := false
	err := conn.Retry(ctx, func() (_ bool, err error) {
		found, err = conn.LookUpTopic(ctx, client, t.name)
		if errors.Is(err, kerr.UnknownTopicOrPartition) && !created {
			if err = t.create(ctx, client); err != nil {
				return !kerr.IsRetriable(err), err
			}
			created = true
			found, err = conn.LookUpTopic(ctx, client, t.name)
		}
		return !kerr.IsRetriable(err), err
	})
	if err != nil {
		return found, fmt.Errorf("internal topic %s: %w", t.name, err)
	}
	return found, nil
}

// checkSettings refuses an internal topic on which the broker could delete what is still needed, and returns its settings.
func (t newTopic) checkSettings(ctx context.Context, client *kgo.Client) (have map[string]string, err error) {
	err = conn.AllowForNewTopic(ctx, func() (err error) {
		have, err = conn.TopicSettings(ctx, client, t.name)
		return err
	})
	switch {
	case errors.Is(err, kerr.UnknownTopicOrPartition):
		return nil, nil // It was created a moment ago, and this broker has not heard yet.
	case err != nil:
		return nil, fmt.Errorf("internal topic %s: reading its settings: %w", t.name, err)
	}
	for _, key := range slices.Sorted(maps.Keys(t.settings)) {
		switch value, reported := have[key]; {
		case !slices.Contains(essentialSettings, key):
		case !reported:
			conn.Log(client).Warn("the cluster does not report a setting that an internal topic needs to lose no records, and may be ignoring it",
				"topic", t.name, "setting", key+"="+t.settings[key])
		case value != t.settings[key]:
			return nil, fmt.Errorf("internal topic %s has %s=%s, and needs %s to lose no records; change that setting, or use a new application id",
				t.name, key, value, t.settings[key])
		}
	}
	return have, nil
}

// checkNothingIsMissing refuses to create an internal topic for an application that has committed before.
// Starting afresh would repeat its output, or lose what was on its way between slots. What Kafka
// cannot tell now is no reason to refuse: the same trouble shows when the group is joined or a slot restored.
func checkNothingIsMissing(ctx context.Context, client *kgo.Client, id string) error {
	// The offsets are asked first, since the state that goes with them is committed no later.
	offsets, _ := kadm.NewClient(client).FetchOffsets(ctx, id)
	// Records are asked for before the other topic is: a copy that is starting beside this one writes only after it has created both.
	shuffle, state := ShuffleTopic(id), StateTopic(id)
	missing := func(name string) bool {
		_, err := conn.FindTopic(ctx, client, name)
		return errors.Is(err, kerr.UnknownTopicOrPartition)
	}
	hasShuffled, _ := everWritten(ctx, client, shuffle)
	hasState, stateErr := everWritten(ctx, client, state)
	stateIsMissing := false
	if !hasState && (hasShuffled || len(offsets) > 0) {
		// It should be there. If it is new, a broker may not have known it at first.
		stateIsMissing = missing(state)
		hasState, stateErr = everWritten(ctx, client, state)
	}
	switch {
	case hasShuffled && stateIsMissing:
		return fmt.Errorf("internal topic %s is missing, although %s has records; %s", state, shuffle, LostTopicAdvice)
	case hasState && missing(shuffle):
		return fmt.Errorf("internal topic %s is missing, although %s has records; %s", shuffle, state, LostTopicAdvice)
	case len(offsets) > 0 && !hasState && stateErr == nil:
		return fmt.Errorf("internal topic %s is missing or empty, although consumer group %q has committed offsets; %s", state, id, LostTopicAdvice)
	}
	return nil
}
