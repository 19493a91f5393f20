package admin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/kafka/conn"
)

// dispensable is a setting without which a topic is still correct, and what it costs to do without.
type dispensable struct{ name, cost string }

// dispensables are in the order in which they are given up.
var dispensables = []dispensable{
	{"segment.bytes", "the brokers free its space later, so it takes more disk"},
	{"segment.ms", "the brokers keep its old records longer"},
	{"max.message.bytes", "its batches have the brokers' usual limit, and a record that is larger than that is refused"},
}

// The status topic can also do without its retention, since nothing reads old bulletins.
var statusDispensables = append(slices.Clip(dispensables), dispensable{"retention.ms", "it keeps its records as long as the brokers' default says"})

// create makes the topic with as many of its settings as the cluster allows. Services word
// their refusals as they like, and some name no setting, so it tries rather than reads them.
func (t newTopic) create(ctx context.Context, client *kgo.Client) error {
	var first, last error
	for _, omitted := range t.omissions() {
		settings := maps.Clone(t.settings)
		for _, d := range omitted {
			delete(settings, d.name)
		}
		last = t.createWith(ctx, client, settings)
		if first = cmp.Or(first, last); isRefusedByPolicy(last) && t.hasTombstoneLifeByDefault(ctx, client, settings) {
			delete(settings, tombstoneSetting)
			last = t.createWith(ctx, client, settings)
		}
		switch {
		case errors.Is(last, kerr.TopicAlreadyExists):
			return nil
		case last == nil:
			t.warnOf(client, omitted, first)
			return nil
		case !isRefusedByPolicy(last):
			return fmt.Errorf("creating it: %w", last)
		}
	}
	return t.explainRefusal(last)
}

// omissions returns every choice among the topic's dispensable settings, the cheapest first. The first is none, and the last all.
func (t newTopic) omissions() [][]dispensable {
	choices := [][]dispensable{nil}
	for _, d := range t.dispensables {
		if _, wanted := t.settings[d.name]; wanted {
			for _, choice := range choices {
				choices = append(choices, append(slices.Clip(choice), d))
			}
		}
	}
	return choices
}

func (t newTopic) createWith(ctx context.Context, client *kgo.Client, settings map[string]string) error {
	resp, err := kadm.NewClient(client).CreateTopic(ctx, int32(t.partitions), t.replicas(), configsOf(settings), t.name)
	if err != nil && resp.ErrMessage != "" {
		return fmt.Errorf("%w %s", err, resp.ErrMessage)
	}
	return err
}

func (t newTopic) replicas() int16 { return int16(cmp.Or(t.replicationFactor, -1)) }

func configsOf(settings map[string]string) map[string]*string {
	configs := map[string]*string{}
	for name, value := range settings {
		configs[name] = &value
	}
	return configs
}

func isRefusedByPolicy(err error) bool {
	return errors.Is(err, kerr.PolicyViolation) || errors.Is(err, kerr.InvalidConfig) || errors.Is(err, kerr.InvalidRequest)
}

const tombstoneSetting = "delete.retention.ms"

// hasTombstoneLifeByDefault is for a service that lets nobody set how long deletions are kept. Weir
// needs what is Kafka's default, so it may leave that unsaid if a trial shows that the topic would get it.
func (t newTopic) hasTombstoneLifeByDefault(ctx context.Context, client *kgo.Client, settings map[string]string) bool {
	wanted, needed := settings[tombstoneSetting]
	if !needed {
		return false
	}
	configs := configsOf(settings)
	delete(configs, tombstoneSetting)
	trial, err := kadm.NewClient(client).ValidateCreateTopics(ctx, int32(t.partitions), t.replicas(), configs, t.name)
	would := trial[t.name].Configs[tombstoneSetting]
	return err == nil && trial[t.name].Err == nil && would.MaybeValue() == wanted
}

func (t newTopic) warnOf(client *kgo.Client, omitted []dispensable, refusal error) {
	for _, d := range omitted {
		conn.Log(client).Warn("the cluster refuses a setting of an internal topic, which was created without it",
			"topic", t.name, "setting", d.name+"="+t.settings[d.name], "cost", d.cost, "refusal", refusal)
	}
}

// explainRefusal is for the cluster's answer to the essential settings alone.
func (t newTopic) explainRefusal(err error) error {
	var needed []string
	for _, name := range slices.Sorted(maps.Keys(t.settings)) {
		if !slices.ContainsFunc(t.dispensables, func(d dispensable) bool { return d.name == name }) {
			needed = append(needed, name+"="+t.settings[name])
		}
	}
	return fmt.Errorf("creating it: the cluster refuses it even with only the settings that it needs to lose no records (%s); "+
		"have it created with those and %d partitions or, if the replication factor is the trouble, set --weir_replication_factor: %w",
		strings.Join(needed, ", "), t.partitions, err)
}
