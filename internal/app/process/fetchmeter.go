package process

import (
	"context"
	"errors"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// fetchMeter keeps what one reader fetches within the memory budget.
//
// A fetch's limit cannot: Kafka sends the first batch whatever its size, and counts compressed
// bytes. So the meter sits where the client allocates, in its connections and its decompressor.
// It follows a large batch from there until the slot has recycled its records.
type fetchMeter struct {
	memory *memory
	// gate is nil for a reader that never waits.
	gate   *gate
	client *kgo.Client
	// usual is the client's own decompressor.
	usual kgo.Decompressor
	// postponed is set from errPostponed until the client asks how long to back off.
	postponed atomic.Bool
	// supplied is set while polls has any.
	supplied atomic.Bool

	mu sync.Mutex
	// unpacked is the memory that batches have taken since the last poll.
	unpacked int
	// answered is set from a broker's answer until the next batch is unpacked.
	answered bool
	// lastPacked and lastUnpacked are the sizes of the last compressed batch.
	lastPacked, lastUnpacked int

	// unpolled and polls are what the reader has inside the gate: in the client, and on its way through the slot.
	unpolled int
	polls    []largePoll
	recheck  *time.Timer
	closed   bool

	// kept is the turn of a wait that was cut short, until lapse gives it up.
	kept  *turn
	lapse *time.Timer
}

type largePoll struct {
	last *kgo.Record
	size int
}

// recheckInterval is how long the gate may count an answer that the client has dropped.
const recheckInterval = 200 * time.Millisecond

func newFetchMeter(memory *memory, gate *gate) *fetchMeter {
	return &fetchMeter{memory: memory, gate: gate}
}

type dialer = func(ctx context.Context, network, address string) (net.Conn, error)

// options puts the meter into a client that has the given connection settings.
func (m *fetchMeter) options(connection []kgo.Opt) ([]kgo.Opt, error) {
	// franz-go gives its dialer, with TLS, and its bounded decompressor only to a client. This one never connects.
	plain, err := kgo.NewClient(append(slices.Clip(connection), kgo.DisableClientMetrics(), kgo.WithPools(m))...)
	if err != nil {
		return nil, err
	}
	defer plain.Close()
	dial, hasDialer := plain.OptValue(kgo.Dialer).(dialer)
	if m.usual, _ = plain.OptValue(kgo.WithDecompressor).(kgo.Decompressor); m.usual == nil || !hasDialer {
		return nil, errors.New("this version of franz-go does not give out its dialer and decompressor; build with the one in Weir's go.mod")
	}
	opts := []kgo.Opt{kgo.WithPools(m), kgo.WithDecompressor(m), kgo.WithHooks(m), kgo.RetryBackoffFn(m.backoff)}
	if m.gate == nil {
		return opts, nil
	}
	return append(opts, kgo.DialTLSConfig(nil), kgo.Dialer(func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return newGatedConn(conn, m), nil
	})), nil
}

// OnNewClient implements kgo.HookNewClient.
func (m *fetchMeter) OnNewClient(client *kgo.Client) { m.client = client }

// OnClientClosed implements kgo.HookClientClosed.
func (m *fetchMeter) OnClientClosed(*kgo.Client) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.closed = true
	m.dropKept()
	m.dropUnpolled()
	for _, p := range m.polls {
		m.gate.leave(p.size)
	}
	m.polls = nil
}

// arrived takes over bytes that have entered the gate, and are now in the client.
func (m *fetchMeter) arrived(size int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.unpolled += size
	switch {
	case m.closed:
		m.dropUnpolled()
	case m.recheck == nil:
		m.recheck = time.AfterFunc(recheckInterval, m.forgetDropped)
	default:
		m.recheck.Reset(recheckInterval)
	}
}

// forgetDropped is for an answer that no poll will see, as one of an aborted transaction. The client does not tell of those.
func (m *fetchMeter) forgetDropped() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.unpolled > 0 && m.client.BufferedFetchRecords() > 0 {
		m.recheck.Reset(recheckInterval)
	} else {
		m.dropUnpolled()
	}
}

func (m *fetchMeter) dropUnpolled() {
	if m.unpolled > 0 {
		m.gate.leave(m.unpolled)
		m.unpolled = 0
	}
}

// polled hears of the records that have left the client, and of the memory that they take.
func (m *fetchMeter) polled(records []*kgo.Record, size int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.unpacked = 0
	if large := m.unpolled > 0 || size > 2*m.memory.shares().Poll; large && m.gate != nil && len(records) > 0 && !m.closed {
		size = max(size, m.unpolled)
		m.supplied.Store(true)
		m.gate.force(size)
		m.polls = append(m.polls, largePoll{records[len(records)-1], size})
	}
	m.dropUnpolled()
}

// GetRecords implements kgo.PoolRecords.
func (m *fetchMeter) GetRecords(n int) []kgo.Record {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.unpacked += n * recordMemory
	return fetchedRecords.get(n)
}

// PutRecords implements kgo.PoolRecords. A slot takes records in order, so a poll is done with when its last record is.
func (m *fetchMeter) PutRecords(batch []kgo.Record) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for i := 0; i < len(batch) && len(m.polls) > 0; i++ {
		if &batch[i] == m.polls[0].last {
			m.supplied.Store(len(m.polls) > 1)
			m.gate.leave(m.polls[0].size)
			m.polls = slices.Delete(m.polls, 0, 1)
		}
	}
	fetchedRecords.put(batch)
}
