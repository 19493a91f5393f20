package kafkaio

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/kafka/conn"
	"github.com/weirstream/weir/internal/kafka/spec"
)

// Cluster says how to reach Kafka. Printing or logging it shows no password.
//
// It may be an exported field of a DoFn. Files travel as their paths, so they
// must exist both where the pipeline is built and on every worker.
// Each new connection uses what they have at that moment, so they can be rotated.
type Cluster struct {
	// BootstrapServers are brokers, as host:port. They override bootstrap.servers in ClientConfig.
	BootstrapServers []string
	// ClientConfig is the path of a client.properties file, in the spelling of Kafka's own tools or of librdkafka.
	ClientConfig string
	// TLS, if not nil, turns TLS on. Its files override the stores of ClientConfig.
	TLS *TLS
	// SASL, if not zero, turns SASL on. It overrides the login of ClientConfig.
	SASL SASL
}

// TLS holds the paths of PEM files. Its zero value trusts the system's certificates.
type TLS struct {
	// CAFile has the certificates to trust in place of the system's.
	CAFile string
	// CertFile and KeyFile have the client's certificate chain and its unencrypted key, for mutual TLS.
	CertFile, KeyFile string
}

// String names the brokers, or else the file that does.
func (c Cluster) String() string {
	if len(c.BootstrapServers) == 0 {
		return c.ClientConfig
	}
	return strings.Join(c.BootstrapServers, ",")
}

// LogValue is String, so that a JSON log does not hold the cluster's JSON.
func (c Cluster) LogValue() slog.Value { return slog.StringValue(c.String()) }

// MaxRecordSize asks the cluster for the topic's max.message.bytes, or returns
// Kafka's default if this client may not describe the topic's configuration.
// [Write] stops at a record whose [Record.Size] is over that setting.
//
// For a topic with a compression.type of its own the result is 0.2% and 32 bytes
// less, since the broker's compression makes a record of random bytes longer.
func MaxRecordSize(ctx context.Context, cluster Cluster, topic string) (int, error) {
	if standIn := spec.StandInOf(ctx); standIn != nil {
		return standIn.Rules().Size, nil
	}
	client, err := cluster.connect(ctx)
	if err != nil {
		return 0, err
	}
	defer client.Close()
	described, err := conn.DescribeTopic(ctx, client, topic)
	return described.Room(), err
}

func (c Cluster) connect(ctx context.Context, opts ...kgo.Opt) (*kgo.Client, error) {
	settings, err := c.spec()
	if err != nil {
		return nil, err
	}
	client, err := conn.Connect(ctx, settings, opts...)
	return client, c.TLS.rename(err)
}

// check finds, while the pipeline is built, every mistake that needs no broker.
func (c Cluster) check() (spec.Cluster, error) {
	settings, err := c.spec()
	if err == nil {
		_, err = conn.Options(settings)
	}
	if err == nil {
		settings.Servers, err = conn.Servers(settings)
	}
	return settings, c.TLS.rename(err)
}

// spec restates the options as Kafka's settings.
func (c Cluster) spec() (settings spec.Cluster, err error) {
	settings = spec.Cluster{Servers: c.BootstrapServers, File: c.ClientConfig, Properties: map[string]string{}}
	if c.TLS != nil {
		if err := c.TLS.apply(settings.Properties); err != nil {
			return settings, err
		}
	}
	if c.SASL.login != nil {
		c.SASL.apply(settings.Properties)
	}
	return settings, nil
}

func (t *TLS) apply(properties map[string]string) error {
	if (t.CertFile == "") != (t.KeyFile == "") {
		return errors.New("mutual TLS needs both TLS.CertFile and TLS.KeyFile")
	}
	conn.RequireTLS(properties)
	for _, file := range t.files() {
		properties[file.setting] = file.path
	}
	return nil
}

type tlsFile struct{ field, path, setting string }

// files returns those that are set.
func (t *TLS) files() []tlsFile {
	all := []tlsFile{{"CAFile", t.CAFile, "ssl.ca.location"}, {"CertFile", t.CertFile, "ssl.certificate.location"}, {"KeyFile", t.KeyFile, "ssl.key.location"}}
	return slices.DeleteFunc(all, func(f tlsFile) bool { return f.path == "" })
}

// rename tells which field an error means, since it speaks of settings that the program has never written.
func (t *TLS) rename(err error) error {
	if t == nil || err == nil {
		return err
	}
	for _, file := range t.files() {
		if strings.Contains(err.Error(), file.setting) {
			return fmt.Errorf("TLS.%s, %s: %w", file.field, file.path, err)
		}
	}
	return err
}
