package process

import (
	"context"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/kafka/conn"
	"github.com/weirstream/weir/internal/kafka/spec"
)

// lookupTimeout bounds the retries of a question about topics or offsets.
const lookupTimeout = 30 * time.Second

// clients makes an application's Kafka clients.
type clients struct {
	// cluster is the one with the internal topics. A source may be on another.
	cluster       spec.Cluster
	applicationID string
	// memory bounds what the readers fetch.
	memory *memory
}

func (c clients) options() []kgo.Opt {
	return []kgo.Opt{
		kgo.ClientID("weir-" + c.applicationID),
		kgo.DisableClientMetrics(),
		// The defaults would add seconds to a start on new topics, and to a leader change.
		kgo.MetadataMinAge(100 * time.Millisecond),
		kgo.RetryBackoffFn(conn.Backoff),
		// The start has checked TLS and SASL, so a broker that hangs up at once is down, and another will answer.
		kgo.AlwaysRetryEOF(),
	}
}

// connect makes a client and checks that a broker answers it, with an error that names the cause. Later clients skip the check.
func (c clients) connect(ctx context.Context) (*kgo.Client, error) {
	return conn.Connect(ctx, c.cluster, c.options()...)
}

func (c clients) open(opts ...kgo.Opt) (*kgo.Client, error) {
	connection, err := conn.Options(c.cluster)
	if err != nil {
		return nil, err
	}
	return kgo.NewClient(slices.Concat(connection, c.options(), opts)...)
}

// openOn makes the client for a source's reader, whose large batches wait for room.
func (c clients) openOn(cluster spec.Cluster, opts ...kgo.Opt) (*kgo.Client, error) {
	return c.openMetered(cluster, newFetchMeter(c.memory, &c.memory.fetched), opts)
}

// openInternal makes the client for the reader of an inbox or a changelog. Its batches are small, and
// never wait for room: that may be taken by sources which are paused until the inbox has drained.
func (c clients) openInternal(opts ...kgo.Opt) (*kgo.Client, error) {
	return c.openMetered(c.cluster, newFetchMeter(c.memory, nil), opts)
}

func (c clients) openMetered(cluster spec.Cluster, meter *fetchMeter, opts []kgo.Opt) (*kgo.Client, error) {
	connection, err := conn.Options(cluster)
	if err != nil {
		return nil, err
	}
	metering, err := meter.options(connection)
	if err != nil {
		return nil, err
	}
	return kgo.NewClient(slices.Concat(connection, c.options(), opts, metering)...)
}

// closeWith closes a slot's client when ctx ends. The slot has ended by then, so a panic has nothing left to stop.
func (clients) closeWith(ctx context.Context, client *kgo.Client) {
	context.AfterFunc(ctx, func() { reportPanic("closing a Kafka client", func(error) {}, client.Close) })
}
