package main

import (
	"context"
	"os"
	"slices"
	"strings"
	"unicode"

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
	// cmd has the flags. It is nil for a second cluster, which never comes from the environment.
	cmd *cobra.Command
}

func (c *connection) addFlags(cmd *cobra.Command) {
	c.cmd = cmd
	flags := cmd.PersistentFlags()
	flags.StringSliceVar(&c.servers, "bootstrap-servers", nil, "the brokers, as `host:port,...` (default: those of --client-config; with neither flag, $WEIR_BOOTSTRAP_SERVERS)")
	flags.StringVar(&c.config, "client-config", "", "a Kafka client.properties `file`, for TLS and SASL (with neither flag, $WEIR_CLIENT_CONFIG)")
	must(cmd.MarkPersistentFlagFilename("client-config"))
}

func (c *connection) connect(ctx context.Context, options ...kgo.Opt) (*kgo.Client, error) {
	cluster, err := c.cluster()
	if err != nil {
		return nil, err
	}
	return conn.Connect(ctx, cluster, slices.Concat(options, c.app.clientOptions)...)
}

func (c *connection) cluster() (spec.Cluster, error) {
	servers, config := orEnvironment(c.cmd, c.servers, c.config)
	if len(servers) == 0 && config == "" {
		return spec.Cluster{}, usagef("--bootstrap-servers is required, and cannot be empty; with neither it nor --client-config, the variable WEIR_BOOTSTRAP_SERVERS counts")
	}
	return spec.Cluster{Servers: servers, File: config}, nil
}

// orEnvironment takes the runner's variables only if neither flag is given, so that a
// command that names a cluster never goes to another, nor takes another's password there.
// An empty flag counts as given, for that is what a script passes if its own variable is not set.
func orEnvironment(cmd *cobra.Command, servers []string, config string) ([]string, string) {
	if cmd == nil || cmd.Flag("bootstrap-servers").Changed || cmd.Flag("client-config").Changed {
		return servers, config
	}
	servers = strings.FieldsFunc(os.Getenv("WEIR_BOOTSTRAP_SERVERS"), func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
	return servers, strings.TrimSpace(os.Getenv("WEIR_CLIENT_CONFIG"))
}

func checkTopicName(flag, name string) error {
	if name == "" {
		return usagef("%s needs the name of a topic", flag)
	}
	if !spec.IsTopicName(name) || name == "." || name == ".." {
		return usagef("%s %q: a topic's name has up to 249 letters, digits, '.', '_' and '-'", flag, name)
	}
	return nil
}
