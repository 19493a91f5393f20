package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const nodes = 3

// cluster is the Kafka nodes, which scripts/kafka runs, and the driver's own connection to them.
type cluster struct {
	dir     string
	brokers []string
	client  *kgo.Client
	admin   *kadm.Client
}

func (c *cluster) script(ctx context.Context, properties string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, "scripts/kafka", args...)
	cmd.Env = append(os.Environ(), "WEIR_KAFKA_DIR="+c.dir, fmt.Sprint("WEIR_KAFKA_NODES=", nodes), "WEIR_KAFKA_LISTENERS=",
		// Only the faults move leaders.
		"WEIR_KAFKA_PROPERTIES=auto.leader.rebalance.enable=false\n"+properties,
		// Three optimising compilers would take two cores for minutes, and verifying classes slows each start.
		"JAVA_TOOL_OPTIONS=-XX:TieredStopAtLevel=1 -XX:+UnlockDiagnosticVMOptions -XX:-BytecodeVerificationRemote")
	var said strings.Builder
	cmd.Stderr = &said
	output, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("scripts/kafka %s: %w\n%s", strings.Join(args, " "), err, &said)
	}
	return strings.TrimSpace(string(output)), nil
}

func (c *cluster) start(ctx context.Context, properties string) error {
	log.Print("starting Kafka")
	addresses, err := c.script(ctx, properties, "start")
	if err != nil {
		return err
	}
	c.brokers = strings.Split(addresses, ",")
	c.client, err = c.newClient()
	if err == nil {
		c.admin = kadm.NewClient(c.client)
	}
	return err
}

func (c *cluster) newClient(opts ...kgo.Opt) (*kgo.Client, error) {
	return kgo.NewClient(append(opts, kgo.SeedBrokers(c.brokers...), kgo.DisableClientMetrics(), kgo.MetadataMinAge(100*time.Millisecond),
		kgo.RetryBackoffFn(func(int) time.Duration { return 100 * time.Millisecond }))...)
}

// stop removes the cluster, and leaves copies of its logs beside its directory.
func (c *cluster) stop() error {
	for i, home := range []string{"", "node-2", "node-3"} {
		_ = os.Link(filepath.Join(c.dir, home, "kafka.log"), fmt.Sprintf("%s-%d.log", c.dir, i+1)) // A node that never started has none.
	}
	_, err := c.script(context.Background(), "", "stop")
	return err
}

func (c *cluster) createTopics(ctx context.Context, partitions int32, settings map[string]*string, names ...string) error {
	created, err := c.admin.CreateTopics(ctx, partitions, nodes, settings, names...)
	if err = errors.Join(err, created.Error()); err != nil {
		return fmt.Errorf("creating %v: %w", names, err)
	}
	// A worker refuses to start if the broker that it asks has not heard of a topic.
	return c.awaitSettings(ctx, names[len(names)-1], nil)
}

// alter changes a topic's settings, and waits until every broker has them.
func (c *cluster) alter(ctx context.Context, topic string, settings map[string]string) error {
	var changes []kadm.AlterConfig
	for name, value := range settings {
		changes = append(changes, kadm.AlterConfig{Name: name, Value: &value})
	}
	err := await(ctx, "new settings for "+topic, stallLimit, func() bool {
		altered, err := c.admin.AlterTopicConfigs(ctx, changes, topic)
		return err == nil && len(altered) == 1 && altered[0].Err == nil
	})
	if err != nil {
		return err
	}
	return c.awaitSettings(ctx, topic, settings)
}

func (c *cluster) awaitSettings(ctx context.Context, topic string, settings map[string]string) error {
	return await(ctx, "every broker to have the settings of "+topic, stallLimit, func() bool {
		agreed := 0
		for node := 1; node <= nodes; node++ {
			req := kmsg.NewPtrDescribeConfigsRequest()
			req.Resources = []kmsg.DescribeConfigsRequestResource{{ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: topic}}
			resp, err := req.RequestWith(ctx, c.client.Broker(node))
			if err != nil || resp.Resources[0].ErrorCode != 0 {
				return false
			}
			for _, have := range resp.Resources[0].Configs {
				if want, ok := settings[have.Name]; ok && have.Value != nil && *have.Value == want {
					agreed++
				}
			}
		}
		return agreed == nodes*len(settings)
	})
}

// partitions describes those of the given topics, or of all. It returns none if Kafka does not answer.
func (c *cluster) partitions(ctx context.Context, topics ...string) (all []kadm.PartitionDetail) {
	details, _ := c.admin.ListTopicsWithInternal(ctx, topics...)
	details.EachPartition(func(p kadm.PartitionDetail) { all = append(all, p) })
	return all
}

// offset asks for one end of a partition, with one of kadm's methods.
func offset(ctx context.Context, list func(context.Context, ...string) (kadm.ListedOffsets, error), topic string, partition int32) (at int64, err error) {
	err = await(ctx, "the offsets of "+topic, stallLimit, func() bool {
		offsets, _ := list(ctx, topic)
		found, ok := offsets.Lookup(topic, partition)
		at = found.Offset
		return ok && found.Err == nil
	})
	return at, err
}
