// Package embedded runs a Kafka broker inside the process, on loopback, so that
// development, tests and bounded jobs take the same code path as production.
// It promises no durability.
package embedded

import (
	"fmt"
	"math"
	"strconv"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/weirstream/weir/internal/kafka/spec"
)

// Broker is a running broker.
type Broker struct {
	*kfake.Cluster
}

// Start runs a broker that keeps its records under dir rather than in memory. Port 0 picks a free one.
func Start(dir string, port int) (*Broker, error) {
	if err := keepEmptiedOffsets(dir); err != nil {
		return nil, fmt.Errorf("opening the embedded broker's data: %w", err)
	}
	cluster, err := kfake.NewCluster(
		kfake.NumBrokers(1),
		kfake.Ports(port),
		kfake.DataDir(dir),
		kfake.BrokerConfigs(map[string]string{
			// kfake's compaction loses the records of open transactions.
			"log.cleaner.backoff.ms":       strconv.Itoa(math.MaxInt32),
			"group.min.session.timeout.ms": "100",
		}),
	)
	if err != nil {
		return nil, fmt.Errorf("starting the embedded broker: %w", err)
	}
	allowLongerTimeouts(cluster)
	alwaysListAborts(cluster)
	return &Broker{cluster}, nil
}

// Addr is the broker's host and port.
func (b *Broker) Addr() string { return b.ListenAddrs()[0] }

// Spec says how a client in the same process, for which compression saves nothing, reaches the broker.
func (b *Broker) Spec() spec.Cluster {
	return spec.Cluster{Servers: []string{b.Addr()}, Properties: map[string]string{"compression.type": "none"}}
}
