// Package conn turns Kafka's own client settings into franz-go clients, and
// holds what kafkaio, the runner and the command must do alike: naming the cause
// of a failed connection, describing a topic and hashing a key.
//
// No error of this package holds a password. A stray backslash can join a
// password's line to any other, so a value is quoted only if it is one word.
package conn

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/kafka/spec"
)

var listenerName = regexp.MustCompile(`^[\w.\-]*://`)

// Servers returns the cluster's servers or, if it has none, those of its bootstrap.servers. It leaves the other settings for Options to check.
func Servers(c spec.Cluster) ([]string, error) {
	p, err := watch(c).unchecked()
	if err != nil {
		return nil, err
	}
	return p.servers(c.Servers)
}

func (p properties) servers(given []string) ([]string, error) {
	if len(given) == 0 {
		given = p.list("bootstrap.servers")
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
	w := watch(c)
	r, err := w.current()
	if err != nil {
		return nil, err
	}
	servers, err := r.servers(c.Servers)
	if err != nil {
		return nil, err
	}
	opts := []kgo.Opt{kgo.SeedBrokers(servers...), kgo.WithContext(withLog(context.Background(), c.Log))}
	if r.usesTLS() {
		opts = append(opts, kgo.Dialer(w.dialTLS))
	}
	if r.usesSASL() {
		opts = append(opts, kgo.SASL(presentLogin{w, r.login.Name()}))
	}
	if id := r.get("client.id"); id != "" {
		opts = append(opts, kgo.ClientID(id))
	}
	if codec, ok := codecs[r.get("compression.type")]; ok {
		opts = append(opts, kgo.ProducerBatchCompression(codec))
	}
	return opts, nil
}

var codecs = map[string]kgo.CompressionCodec{
	"none": kgo.NoCompression(), "gzip": kgo.GzipCompression(), "snappy": kgo.SnappyCompression(),
	"lz4": kgo.Lz4Compression(), "zstd": kgo.ZstdCompression(),
}
