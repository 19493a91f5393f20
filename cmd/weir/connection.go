package main

import (
	"context"
	"regexp"
	"slices"

	"github.com/spf13/cobra"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/kafka/conn"
	"github.com/weirstream/weir/internal/kafka/spec"
)

// connection is the flags that say how to reach Kafka.
type connection struct {
	app     *app
	servers []string
	config  string

	properties map[string]string
}

func (c *connection) addFlags(cmd *cobra.Command) {
	flags := cmd.PersistentFlags()
	flags.StringSliceVar(&c.servers, "bootstrap-servers", nil, "the brokers, as `host:port,...` (default: those of --client-config)")
	flags.StringVar(&c.config, "client-config", "", "a Kafka client.properties `file`, for TLS and SASL")
	must(cmd.MarkPersistentFlagFilename("client-config"))
}

func (c *connection) connect(ctx context.Context, options ...kgo.Opt) (*kgo.Client, error) {
	cluster, err := c.cluster()
	if err != nil {
		return nil, err
	}
	return conn.Connect(ctx, cluster, slices.Concat(options, c.app.clientOptions)...)
}

func (c *connection) cluster() (cluster spec.Cluster, err error) {
	cluster.Servers = c.servers
	if c.config != "" {
		if c.properties == nil { // The file may be a pipe, which can be read only once.
			if c.properties, err = conn.ReadProperties(c.config); err != nil {
				return cluster, err
			}
		}
		cluster.Properties = c.properties
	} else if len(c.servers) == 0 {
		return cluster, usagef("--bootstrap-servers is required")
	}
	return cluster, nil
}

var topicName = regexp.MustCompile(`^[a-zA-Z0-9._-]{1,249}$`)

func checkTopicName(flag, name string) error {
	if name == "" {
		return usagef("%s needs the name of a topic", flag)
	}
	if !topicName.MatchString(name) || name == "." || name == ".." {
		return usagef("%s %q: a topic's name has up to 249 letters, digits, '.', '_' and '-'", flag, name)
	}
	return nil
}
