// Package process runs a plan's slots on Kafka. The consumer group decides which
// process owns which slot, the state topic restores a slot, and one transaction
// at a time commits the epochs of all the process's slots.
package process

import (
	"log/slog"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/engine/bundle"
	"github.com/weirstream/weir/internal/kafka/conn"
	"github.com/weirstream/weir/internal/kafka/spec"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/state"
	"github.com/weirstream/weir/internal/status/monitor"
)

// Config describes one process of an application.
type Config struct {
	Plan    *plan.Plan
	Harness bundle.Harness
	Disk    *state.Disk
	Log     *slog.Logger
	Monitor *monitor.Monitor

	Cluster       spec.Cluster
	ApplicationID string
	// Slots is 0 for as many as the application already has, or DefaultSlots for a new one.
	Slots int
	// ReplicationFactor is that of new internal topics, or 0 for the broker's default.
	ReplicationFactor int

	CommitInterval     time.Duration
	CommitGap          time.Duration
	SessionTimeout     time.Duration
	TransactionTimeout time.Duration
	BundleSize         int
	// EpochBytes is what the epochs of all slots may write together.
	EpochBytes int
	// CacheBytes is the state that all slots together keep in memory.
	CacheBytes int
}

// DefaultSlots is the parallelism of a new application that was given none.
const DefaultSlots = 4

// inboxLimit is the backlog of one inbox at which all sources pause.
const inboxLimit = 128 << 20

func (c *Config) clientOptions() []kgo.Opt {
	return []kgo.Opt{
		kgo.ClientID("weir-" + c.ApplicationID),
		kgo.DisableClientMetrics(),
		// The defaults would add seconds to a start on new topics, and to a leader change.
		kgo.MetadataMinAge(100 * time.Millisecond),
		kgo.RetryBackoffFn(backoff),
		// The start has checked TLS and SASL, so a broker that hangs up at once is down, and another will answer.
		kgo.AlwaysRetryEOF(),
	}
}

func (c *Config) newClient(opts ...kgo.Opt) (*kgo.Client, error) {
	return c.newClientOf(c.Cluster, opts...)
}

func (c *Config) newClientOf(cluster spec.Cluster, opts ...kgo.Opt) (*kgo.Client, error) {
	connection, err := conn.Options(cluster)
	if err != nil {
		return nil, err
	}
	return kgo.NewClient(slices.Concat(connection, c.clientOptions(), opts)...)
}

func backoff(tries int) time.Duration {
	return min(10*time.Millisecond<<min(tries, 10), time.Second)
}
