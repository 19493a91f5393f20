package snippets

import (
	"context"
	"time"

	"github.com/weirstream/weir/kafkaio"
)

import _ "github.com/weirstream/weir/kafkaio/oauth" // It adds that login.

import _ "github.com/weirstream/weir/kafkaio/mskiam" // It adds that login.

var vault interface {
	KafkaToken(context.Context) (string, time.Time, error)
}

var fromVault = kafkaio.OAuthBearer("vault", func(ctx context.Context) (kafkaio.Token, error) {
	value, expiry, err := vault.KafkaToken(ctx)
	return kafkaio.Token{Value: value, Expiry: expiry}, err
})

// WithCallback is a cluster that logs in with a program's own tokens.
func WithCallback() kafkaio.Cluster {
	cluster := kafkaio.Cluster{BootstrapServers: []string{"kafka.example.com:9093"}, TLS: &kafkaio.TLS{}, SASL: fromVault}
	return cluster
}
