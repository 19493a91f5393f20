package process

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/app/admin"
	"github.com/weirstream/weir/internal/kafka/conn"
)

// manifestBalancer names the group's protocol after the manifest. Kafka admits
// no member without a protocol in common with the others, so binaries that would
// misread each other's records cannot run together.
type manifestBalancer struct {
	kgo.GroupBalancer
	name string
}

func (c *Config) balancer() kgo.GroupBalancer {
	digest := sha256.Sum256(c.Plan.Manifest(c.Slots).Encode())
	return manifestBalancer{kgo.CooperativeStickyBalancer(), fmt.Sprintf("weir-%x", digest[:8])}
}

func (b manifestBalancer) ProtocolName() string { return b.name }

func explainGroupError(group string, err error) error {
	if errors.Is(err, kerr.InconsistentGroupProtocol) {
		return fmt.Errorf("consumer group %q has members whose stateful steps differ from this pipeline's, or that are not Weir; "+
			"stop them before starting this one, or use a new application id: %w", group, err)
	}
	return fmt.Errorf("consumer group %q: %w", group, err)
}

// checkSettings refuses an internal topic on which the broker could delete what is still needed.
func checkSettings(ctx context.Context, client *kgo.Client, name string, want map[string]string) error {
	configs, err := kadm.NewClient(client).DescribeTopicConfigs(ctx, name)
	var described kadm.ResourceConfig
	if err == nil {
		described, err = configs.On(name, func(c *kadm.ResourceConfig) error { return c.Err })
	}
	switch {
	case errors.Is(err, kerr.UnknownTopicOrPartition):
		return nil // It was created a moment ago, and this broker has not heard yet.
	case err != nil:
		return fmt.Errorf("internal topic %s: reading its settings: %w", name, err)
	}
	have := map[string]string{}
	for _, c := range described.Configs {
		have[c.Key] = c.MaybeValue()
	}
	for _, key := range slices.Sorted(maps.Keys(want)) {
		if value, ok := have[key]; ok && slices.Contains(admin.EssentialSettings, key) && value != want[key] {
			return fmt.Errorf("internal topic %s has %s=%s, and needs %s to lose no records; change that setting, or use a new application id",
				name, key, value, want[key])
		}
	}
	return nil
}

// checkNothingIsMissing refuses to create an internal topic for an application that has committed before.
// Starting afresh would repeat its output, or lose what was on its way between slots.
func checkNothingIsMissing(ctx context.Context, client *kgo.Client, applicationID string) error {
	// The offsets are asked first, since the state that goes with them is committed no later.
	offsets, _ := kadm.NewClient(client).FetchOffsets(ctx, applicationID) // A group that cannot be described shows when it is joined.
	pair := [2]string{admin.StateTopic(applicationID), admin.ShuffleTopic(applicationID)}
	for i, name := range pair {
		// The other topic is asked first: a copy that is starting beside this one writes only after it has created both.
		other := pair[1-i]
		if used, _ := survey(ctx, client, other); !used {
			continue
		}
		if _, err := conn.LookUpTopic(ctx, client, name); errors.Is(err, kerr.UnknownTopicOrPartition) {
			return fmt.Errorf("internal topic %s is missing, although %s has records; %s", name, other, waysForward)
		}
	}
	if len(offsets) == 0 {
		return nil
	}
	if used, certain := survey(ctx, client, pair[0]); certain && !used {
		return fmt.Errorf("internal topic %s is missing or empty, although consumer group %q has committed offsets; %s", pair[0], applicationID, waysForward)
	}
	return nil
}

const waysForward = "restore the topic, use a new application id, or start from the beginning with `weir app reset`"

// survey tells whether a topic has ever had a record, and whether that is certain. A missing one has not.
func survey(ctx context.Context, client *kgo.Client, name string) (used, certain bool) {
	if _, err := conn.LookUpTopic(ctx, client, name); err != nil {
		return false, errors.Is(err, kerr.UnknownTopicOrPartition)
	}
	ends, err := kadm.NewClient(client).ListEndOffsets(ctx, name)
	ends.Each(func(end kadm.ListedOffset) { used = used || end.Err == nil && end.Offset > 0 })
	return used, used || err == nil && ends.Error() == nil
}
