package main

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/weirstream/weir/internal/kafka/spec"
	"github.com/weirstream/weir/internal/letters/replay"
)

// dlq is the flags that the dlq commands share.
type dlq struct {
	*app
	kafka   connection
	topic   string
	ledger  string
	filter  filter
	schemas schemaFlags
}

func (a *app) dlqCommand() *cobra.Command {
	d := &dlq{app: a, kafka: connection{app: a}}
	cmd := group(&cobra.Command{
		Use:   "dlq",
		Short: "Look at dead letters, and replay, resume or discard them",
		Long: `Look at the dead letters of Weir, Kafka Streams, Kafka Connect and Spring Kafka, and end them.
A letter is pending until it has been replayed, resumed or discarded, which a ledger topic records.
Each command reads the committed records that the topic has when it starts.`,
		Example: `  weir dlq stats  --bootstrap-servers localhost:9092 --topic orders-dlq
  weir dlq list   --bootstrap-servers localhost:9092 --topic orders-dlq --step Enrich --since 2h
  weir dlq show   --bootstrap-servers localhost:9092 --topic orders-dlq 0@17
  weir dlq resume --bootstrap-servers localhost:9092 --topic orders-dlq --step Enrich
  weir dlq replay --client-config client.properties --topic orders-dlq --step Enrich`,
	}, d.statsCommand(), d.listCommand(), d.showCommand(), d.replayCommand(), d.resumeCommand(), d.discardCommand())
	d.kafka.addFlags(cmd)
	d.filter.addFlags(cmd)
	cmd.PersistentFlags().StringVar(&d.topic, "topic", "", "the dead-letter `topic` (required)")
	cmd.PersistentFlags().StringVar(&d.ledger, "ledger-topic", "", "the `topic` of the ledger (default: "+replay.LedgerTopic("<topic>")+")")
	must(cmd.RegisterFlagCompletionFunc("topic", d.completeTopic))
	return cmd
}

// completeTopic asks the brokers that the command line already names.
func (d *dlq) completeTopic(cmd *cobra.Command, _ []string, prefix string) ([]cobra.Completion, cobra.ShellCompDirective) {
	ctx, cancel := context.WithTimeout(cmd.Context(), 3*time.Second)
	defer cancel()
	client, err := d.kafka.connect(ctx)
	if err != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	defer client.Close()
	topics, _ := kadm.NewClient(client).ListTopics(ctx) // A shell has no place for the error.
	return slices.DeleteFunc(topics.Names(), func(name string) bool {
		return !strings.HasPrefix(name, prefix) || !spec.IsTopicName(name)
	}), cobra.ShellCompDirectiveNoFileComp
}
