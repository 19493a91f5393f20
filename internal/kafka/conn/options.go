// Package conn turns Kafka's own client settings into franz-go clients, and
// holds what kafkaio, the runner and the command must do alike: naming the cause
// of a failed connection, describing a topic and hashing a key.
//
// No error of this package holds a password. A stray backslash can join a
// password's line to any other, so a value is quoted only if it is one word.
package conn

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/kafka/spec"
)

// properties are client settings, by Kafka's names.
type properties map[string]string

// get trims the value, as Kafka does.
func (p properties) get(name string) string { return strings.TrimSpace(p[name]) }

func (p properties) list(name string) []string {
	var items []string
	for item := range strings.SplitSeq(p[name], ",") {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}

var (
	listenerName    = regexp.MustCompile(`^[\w.\-]*://`)
	oneWord         = regexp.MustCompile(`^[\w.\-]{1,100}$`)
	securitySetting = regexp.MustCompile(`^(ssl\.|sasl\.|security\.|config\.providers)[a-z0-9.]*$`)
)

func unsupported(name, value, supported string) error {
	if !oneWord.MatchString(value) {
		return fmt.Errorf("the value of %s is not supported; use %s", name, supported)
	}
	return fmt.Errorf("%s=%s is not supported; use %s", name, value, supported)
}

// understood has the security settings that are applied. Any other is refused,
// since ignoring it could leave a connection weaker than its owner believes.
var understood = []string{
	"security.protocol", "sasl.mechanism", "sasl.jaas.config",
	"ssl.protocol", "ssl.enabled.protocols", "ssl.endpoint.identification.algorithm", "ssl.key.password",
	"ssl.keystore.type", "ssl.keystore.location", "ssl.keystore.password", "ssl.keystore.key", "ssl.keystore.certificate.chain",
	"ssl.truststore.type", "ssl.truststore.location", "ssl.truststore.password", "ssl.truststore.certificates",
}

// Servers returns the cluster's servers or, if it has none, those of its bootstrap.servers.
func Servers(c spec.Cluster) ([]string, error) {
	given := c.Servers
	if len(given) == 0 {
		given = properties(c.Properties).list("bootstrap.servers")
	}
	if len(given) == 0 {
		return nil, errors.New("no Kafka broker is named: give bootstrap servers, or a client configuration with bootstrap.servers")
	}
	servers := make([]string, len(given))
	for i, server := range given {
		// Kafka accepts, and ignores, a listener's name before the address.
		if servers[i] = listenerName.ReplaceAllString(strings.TrimSpace(server), ""); servers[i] == "" || strings.ContainsAny(servers[i], "=@, \t") {
			return nil, fmt.Errorf("bootstrap server %d of %d is not of the form host:port", i+1, len(given))
		}
	}
	return servers, nil
}

// Options returns the client options for c: its seed brokers, TLS, SASL, client.id
// and compression.type. Each client needs its own, since it writes to them.
func Options(c spec.Cluster) ([]kgo.Opt, error) {
	servers, err := Servers(c)
	if err != nil {
		return nil, err
	}
	p := properties(c.Properties)
	opts, err := p.security()
	if err != nil {
		return nil, err
	}
	opts = append(opts, kgo.SeedBrokers(servers...))
	if id := p.get("client.id"); id != "" {
		opts = append(opts, kgo.ClientID(id))
	}
	if name := p.get("compression.type"); name != "" {
		codec, ok := map[string]kgo.CompressionCodec{
			"none": kgo.NoCompression(), "gzip": kgo.GzipCompression(), "snappy": kgo.SnappyCompression(),
			"lz4": kgo.Lz4Compression(), "zstd": kgo.ZstdCompression(),
		}[name]
		if !ok {
			return nil, unsupported("compression.type", name, "none, gzip, snappy, lz4 or zstd")
		}
		opts = append(opts, kgo.ProducerBatchCompression(codec))
	}
	return opts, nil
}

func (p properties) protocol() string {
	if protocol := p.get("security.protocol"); protocol != "" {
		return strings.ToUpper(protocol)
	}
	return "PLAINTEXT"
}

func (p properties) usesTLS() bool  { return strings.HasSuffix(p.protocol(), "SSL") }
func (p properties) usesSASL() bool { return strings.HasPrefix(p.protocol(), "SASL_") }

func (p properties) security() ([]kgo.Opt, error) {
	if !slices.Contains([]string{"PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"}, p.protocol()) {
		return nil, unsupported("security.protocol", p.get("security.protocol"), "PLAINTEXT, SSL, SASL_PLAINTEXT or SASL_SSL")
	}
	var opts []kgo.Opt
	if p.usesSASL() {
		mechanism, err := p.sasl()
		if err != nil {
			return nil, err
		}
		opts = append(opts, kgo.SASL(mechanism))
	}
	for _, name := range slices.Sorted(maps.Keys(p)) {
		if securitySetting.MatchString(name) && !slices.Contains(understood, name) && p.get(name) != "" {
			return nil, fmt.Errorf("the client setting %s is not supported; remove it", name)
		}
	}
	if p.usesTLS() {
		config, err := p.tls()
		if err != nil {
			return nil, err
		}
		opts = append(opts, kgo.DialTLSConfig(config))
	}
	return opts, nil
}
