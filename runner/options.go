package runner

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/weirstream/weir/internal/application"
	"github.com/weirstream/weir/internal/kafkaconn"
	"github.com/weirstream/weir/internal/kafkaspec"
)

// Options configure a run. The zero value runs on the embedded broker. Each
// field's flag is the same name in snake case, after the prefix weir_.
type Options struct {
	// BootstrapServers are host:port addresses of Kafka brokers. With none, the
	// pipeline runs on a broker inside this process, which keeps nothing after the run.
	BootstrapServers []string

	// ClientConfig is the path of a client.properties file, as Kafka's own tools
	// read it, for TLS, SASL and compression. Its bootstrap.servers count if BootstrapServers is empty.
	ClientConfig string

	// ApplicationID names the job: its consumer group, and its topics
	// <id>-shuffle and <id>-state. Processes with the same id share the work, and
	// continue from each other's state. It is required with BootstrapServers.
	ApplicationID string

	// Parallelism is the number of slots, and so the most processes that can share
	// the work. It is fixed at the application's first start. The default is what
	// the application already has, else 4; on the embedded broker, the number of CPUs.
	Parallelism int

	// ReplicationFactor is that of the internal topics. The default is the broker's default.replication.factor.
	ReplicationFactor int

	// CommitInterval is the longest that a busy slot works between commits. A slot
	// that runs out of input commits sooner. The default is 100 ms.
	CommitInterval time.Duration

	// CommitGap is the least time between a process's commits while its slots keep running
	// out of input. A short gap lowers latency, and a long one the load on the brokers.
	// The default is a twentieth of CommitInterval, and the most is all of it.
	CommitGap time.Duration

	// MaxBundleSize is the most elements between a DoFn's StartBundle and its FinishBundle. The default is 10,000.
	MaxBundleSize int

	// SessionTimeout is how long the slots of a process that has died stay without
	// an owner (session.timeout.ms). A short one mistakes a pause for a death, and
	// brokers refuse less than 6 s by default. The default is 10 s.
	SessionTimeout time.Duration

	// TransactionTimeout is how long the open transaction of a process that has died
	// blocks read_committed consumers and its slots' next owner (transaction.timeout.ms).
	// User code runs outside transactions, so a slow step needs no more. A commit that
	// times out is retried with less data, then with more time. The default is 10 s.
	TransactionTimeout time.Duration

	// StateDir is where the process caches its slots' state, in a directory named
	// after the application. Losing it loses nothing, but makes the next start read
	// the whole state topic. Two processes cannot share it. The default is the
	// first free numbered directory under weir in the user's cache directory.
	StateDir string

	// Logger gets warnings, and progress at the debug level. The default is slog.Default. It has no flag.
	Logger *slog.Logger
}

const (
	maxParallelism        = 1024
	defaultCommitInterval = 100 * time.Millisecond
)

func (o Options) embedded() bool { return len(o.BootstrapServers) == 0 && o.ClientConfig == "" }

// complete checks the options and fills in their defaults.
func (o Options) complete() (Options, error) {
	switch badID := application.CheckID(o.ApplicationID); {
	case o.ApplicationID == "" && !o.embedded():
		return o, errors.New("an application id (--weir_application_id) is required with a broker: it names the job's topics and consumer group")
	case o.ApplicationID != "" && badID != nil:
		return o, badID
	case o.Parallelism < 0 || o.Parallelism > maxParallelism:
		return o, fmt.Errorf("the parallelism (--weir_parallelism) must be from 1 to %d, not %d", maxParallelism, o.Parallelism)
	case o.ReplicationFactor < 0 || o.ReplicationFactor > 1<<15-1:
		return o, fmt.Errorf("the replication factor (--weir_replication_factor) cannot be %d", o.ReplicationFactor)
	case o.CommitInterval < 0:
		return o, fmt.Errorf("the commit interval (--weir_commit_interval) cannot be %v", o.CommitInterval)
	case o.CommitGap < 0 || o.CommitGap > cmp.Or(o.CommitInterval, defaultCommitInterval):
		return o, fmt.Errorf("the commit gap (--weir_commit_gap) must be from 0 to the commit interval, not %v", o.CommitGap)
	case o.MaxBundleSize < 0:
		return o, fmt.Errorf("the bundle size (--weir_max_bundle_size) cannot be %d", o.MaxBundleSize)
	case o.SessionTimeout != 0 && o.SessionTimeout < 100*time.Millisecond:
		return o, fmt.Errorf("the session time-out (--weir_session_timeout) must be at least 100ms, not %v", o.SessionTimeout)
	case o.TransactionTimeout != 0 && o.TransactionTimeout < 100*time.Millisecond:
		return o, fmt.Errorf("the transaction time-out (--weir_transaction_timeout) must be at least 100ms, not %v", o.TransactionTimeout)
	}
	o.ApplicationID = cmp.Or(o.ApplicationID, "weir")
	o.CommitInterval = cmp.Or(o.CommitInterval, defaultCommitInterval)
	o.CommitGap = cmp.Or(o.CommitGap, o.CommitInterval/20)
	o.MaxBundleSize = cmp.Or(o.MaxBundleSize, 10_000)
	o.SessionTimeout = cmp.Or(o.SessionTimeout, 10*time.Second)
	o.TransactionTimeout = cmp.Or(o.TransactionTimeout, 10*time.Second)
	o.Logger = cmp.Or(o.Logger, slog.Default())
	return o, nil
}

func (o Options) cluster() (c kafkaspec.Cluster, err error) {
	if o.ClientConfig != "" {
		if c.Properties, err = kafkaconn.ReadProperties(o.ClientConfig); err != nil {
			return c, err
		}
	}
	c.Servers = o.BootstrapServers
	if !o.embedded() {
		c.Servers, err = kafkaconn.Servers(c)
	}
	return c, err
}
