package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/kafka/embedded"
)

type brokerTopic struct {
	Name       string `json:"name"`
	Partitions int32  `json:"partitions"`
}

func (a *app) brokerCommand() *cobra.Command {
	var (
		port  uint16
		dir   string
		specs []string
	)
	cmd := &cobra.Command{
		Use:   "broker",
		Short: "Run a Kafka broker on loopback, for development",
		Long: `Run Weir's embedded Kafka broker on 127.0.0.1 until it is interrupted.
It prints its address once the topics exist. It promises no durability.`,
		Example: `  weir broker --topic orders:3 --topic orders-dlq
  weir broker --port 0 --data-dir ./kafka-data --json`,
		Args: cobra.NoArgs,
		RunE: run(func(ctx context.Context, _ []string) error {
			topics, err := parseBrokerTopics(specs)
			if err != nil {
				return err
			}
			return a.broker(ctx, int(port), dir, topics)
		}),
	}
	cmd.Flags().Uint16Var(&port, "port", 9092, "listen on this `port`; 0 picks a free one")
	cmd.Flags().StringVar(&dir, "data-dir", "", "keep the records in this `directory` across clean restarts (default: a temporary one)")
	cmd.Flags().StringSliceVar(&specs, "topic", nil, "create a topic, given as `name[:partitions]`; may be repeated")
	must(cmd.MarkFlagDirname("data-dir"))
	return cmd
}

func parseBrokerTopics(specs []string) ([]brokerTopic, error) {
	const mostPartitions = 10000
	topics := []brokerTopic{}
	for _, spec := range specs {
		name, count, counted := strings.Cut(spec, ":")
		if !counted {
			count = "1"
		}
		partitions, err := strconv.Atoi(count)
		if err != nil || partitions < 1 || partitions > mostPartitions {
			return nil, usagef("--topic %q: after the colon comes a number of partitions from 1 to %d", spec, mostPartitions)
		}
		if err := checkTopicName("--topic", name); err != nil {
			return nil, err
		}
		topics = append(topics, brokerTopic{name, int32(partitions)})
	}
	return topics, nil
}

func (a *app) broker(ctx context.Context, port int, dir string, topics []brokerTopic) (err error) {
	if dir == "" {
		if dir, err = os.MkdirTemp("", "weir-broker-"); err != nil {
			return err
		}
		defer os.RemoveAll(dir)
	}
	broker, err := embedded.Start(dir, port)
	if err != nil {
		return err
	}
	defer broker.Close()
	if err := createTopics(ctx, broker.Addr(), topics); err != nil {
		return err
	}

	if a.json {
		err = a.printJSON(struct {
			Address string        `json:"bootstrap_servers"`
			Topics  []brokerTopic `json:"topics"`
		}{broker.Addr(), topics})
	} else {
		err = a.print(broker.Addr() + "\n")
		a.notef("the broker is ready; stop it with Ctrl-C")
	}
	if err = errors.Join(err, a.out.Flush()); err == nil {
		<-ctx.Done()
	}
	return err
}

// createTopics accepts a topic that the data directory already has, if it has the same partitions.
func createTopics(ctx context.Context, addr string, topics []brokerTopic) error {
	client, err := kgo.NewClient(kgo.SeedBrokers(addr))
	if err != nil {
		return err
	}
	defer client.Close()
	admin := kadm.NewClient(client)
	for _, t := range topics {
		_, err := admin.CreateTopic(ctx, t.Partitions, 1, nil, t.Name)
		if errors.Is(err, kerr.TopicAlreadyExists) {
			var found kadm.TopicDetails
			found, err = admin.ListTopics(ctx, t.Name)
			if has := len(found[t.Name].Partitions); err == nil && has != int(t.Partitions) {
				err = fmt.Errorf("it exists with %s, not %d", plural(int64(has), "partition"), t.Partitions)
			}
		}
		if err != nil {
			return fmt.Errorf("creating topic %s: %w", t.Name, err)
		}
	}
	return nil
}
