package process

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/app/admin"
	"github.com/weirstream/weir/internal/kafka/conn"
)

// topics are an application's internal topics.
type topics struct{ shuffle, state conn.Topic }

const setupTimeout = 30 * time.Second

// ensureTopics finds the internal topics, or creates them. Copies may race to do so.
func ensureTopics(ctx context.Context, client *kgo.Client, cfg *Config) (topics, error) {
	ctx, cancel := context.WithTimeout(ctx, setupTimeout)
	defer cancel()
	var t topics
	err := checkNothingIsMissing(ctx, client, cfg.ApplicationID)
	if err != nil {
		return t, err
	}
	if t.state, err = ensureTopic(ctx, client, cfg, admin.StateTopic(cfg.ApplicationID), cmp.Or(cfg.Slots, DefaultSlots), admin.StateSettings); err != nil {
		return t, err
	}
	if slots := t.state.Partitions; cfg.Slots != 0 && cfg.Slots != slots {
		return t, fmt.Errorf("application %q has %d slots, the partitions of topic %s, and cannot change to %d; run it with a parallelism of %d, or use a new application id",
			cfg.ApplicationID, slots, t.state.Name, cfg.Slots, slots)
	}
	if t.shuffle, err = ensureTopic(ctx, client, cfg, admin.ShuffleTopic(cfg.ApplicationID), t.state.Partitions, admin.ShuffleSettings); err != nil {
		return t, err
	}
	if t.shuffle.Partitions != t.state.Partitions {
		return t, fmt.Errorf("topic %s has %d partitions and topic %s has %d, but both must have one for each slot; use a new application id",
			t.shuffle.Name, t.shuffle.Partitions, t.state.Name, t.state.Partitions)
	}
	return t, errors.Join(checkSettings(ctx, client, t.state.Name, admin.StateSettings), checkSettings(ctx, client, t.shuffle.Name, admin.ShuffleSettings))
}

func ensureTopic(ctx context.Context, client *kgo.Client, cfg *Config, name string, partitions int, settings map[string]string) (conn.Topic, error) {
	var found conn.Topic
	created := false
	err := retry(ctx, func() (_ bool, err error) {
		found, err = conn.LookUpTopic(ctx, client, name)
		if errors.Is(err, kerr.UnknownTopicOrPartition) && !created {
			if err = createTopic(ctx, client, cfg, name, partitions, settings); err != nil {
				return !kerr.IsRetriable(err), err
			}
			created = true
			found, err = conn.LookUpTopic(ctx, client, name)
		}
		return !kerr.IsRetriable(err), err
	})
	if err != nil {
		return found, fmt.Errorf("internal topic %s: %w", name, err)
	}
	return found, nil
}

func createTopic(ctx context.Context, client *kgo.Client, cfg *Config, name string, partitions int, settings map[string]string) error {
	configs := map[string]*string{}
	for key, value := range settings {
		configs[key] = &value
	}
	resp, err := kadm.NewClient(client).CreateTopic(ctx, int32(partitions), int16(cmp.Or(cfg.ReplicationFactor, -1)), configs, name)
	if err == nil || errors.Is(err, kerr.TopicAlreadyExists) {
		return nil
	}
	return fmt.Errorf("creating it: %w %s", err, resp.ErrMessage)
}
