package process

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/app/admin"
	"github.com/weirstream/weir/internal/kafka/conn"
)

// revocationGrace is how long a slot may take to commit before it is given up with its epoch.
const revocationGrace = time.Second

// lease is one unbroken ownership of a slot. A slot that is lost and regained has a new one.
type lease struct {
	slot   int
	member string
	// revoking is closed when the slot should commit and stop, and release says that it has.
	revoking chan struct{}
	released chan struct{}
	release  func()
	// reshared has a value when the slot's share of the memory has shrunk, so that an idle slot gives that up too.
	reshared chan struct{}
}

func newLease(slot int, member string) *lease {
	l := &lease{slot: slot, member: member, revoking: make(chan struct{}), released: make(chan struct{}), reshared: make(chan struct{}, 1)}
	l.release = sync.OnceFunc(func() { close(l.released) })
	return l
}

// membershipWatcher hears which slots the process has. The monitor is one.
type membershipWatcher interface {
	Assigned(slotCount int, slots []int32)
	Lost(slots []int32)
	Evicted()
}

// membership is the process's place in the consumer group. The group subscribes
// to the shuffle topic only so that Kafka shares its partitions out: the records
// are fetched by each slot, from the position in its state.
type membership struct {
	client  *kgo.Client
	group   string
	slots   int
	watcher membershipWatcher
	// changed has a value whenever the leases may have changed.
	changed chan struct{}
	failed  chan error

	mu     sync.Mutex
	leases map[int]*lease
	// joined is set from an assignment, even an empty one, until an eviction.
	joined bool
	// wasEvicted is set if the group has gone on without the process, so that anything may have happened to the state.
	wasEvicted atomic.Bool
	// leased is the number of leases, which every slot asks for in every round.
	leased atomic.Int32
}

func newMembership(group string, slots int, watcher membershipWatcher) *membership {
	return &membership{group: group, slots: slots, watcher: watcher, changed: make(chan struct{}, 1), failed: make(chan error, 1), leases: map[int]*lease{}}
}

func join(clients clients, topics admin.Topics, balancer kgo.GroupBalancer, sessionTimeout time.Duration, watcher membershipWatcher) (*membership, error) {
	m := newMembership(clients.applicationID, topics.Slots(), watcher)
	client, err := clients.open(
		// Only this client names the process. The others share one id, and so any quota.
		kgo.ClientID(admin.ClientID(m.group)),
		kgo.ConsumerGroup(m.group),
		kgo.ConsumeTopics(topics.Shuffle.Name),
		kgo.Balancers(balancer),
		kgo.DisableAutoCommit(),
		kgo.SessionTimeout(sessionTimeout),
		kgo.RebalanceTimeout(max(sessionTimeout, 5*revocationGrace)),
		// Members hear of a rebalance only through a heartbeat, and a slot that moves waits for that.
		kgo.HeartbeatInterval(min(sessionTimeout/4, 200*time.Millisecond)),
		kgo.OnPartitionsAssigned(m.guard(m.assigned)),
		kgo.OnPartitionsRevoked(m.guard(m.revoked)),
		kgo.OnPartitionsLost(m.guard(m.evicted)),
		kgo.WithHooks(m),
	)
	if err != nil {
		return nil, fmt.Errorf("joining group %q: %w", m.group, err)
	}
	m.client = client
	return m, nil
}

type rebalanceCallback = func(context.Context, *kgo.Client, map[string][]int32)

// guard is for a callback, which runs on a goroutine of the client's.
func (m *membership) guard(callback rebalanceCallback) rebalanceCallback {
	return func(ctx context.Context, client *kgo.Client, topics map[string][]int32) {
		reportPanic("a rebalance", m.fail, func() { callback(ctx, client, topics) })
	}
}

// OnGroupManageError implements kgo.HookGroupManageError.
func (m *membership) OnGroupManageError(err error) {
	if panicked, ok := errors.AsType[*panicError](err); ok {
		m.fail(panicked)
	} else if conn.IsPermanent(err) {
		m.fail(explainGroupError(m.group, err))
	}
}

// fail ends the run, unless another failure is about to.
func (m *membership) fail(err error) {
	select {
	case m.failed <- err:
	default:
	}
}

func (m *membership) notify() {
	select {
	case m.changed <- struct{}{}:
	default:
	}
}

func (m *membership) assigned(_ context.Context, client *kgo.Client, topics map[string][]int32) {
	client.PauseFetchTopics(slices.Collect(maps.Keys(topics))...)
	member, _ := client.GroupMetadata()
	m.mu.Lock()
	defer m.mu.Unlock()
	m.joined = true
	m.watcher.Assigned(m.slots, slotsOf(topics))
	for _, slot := range slotsOf(topics) {
		m.leases[int(slot)] = newLease(int(slot), member)
	}
	m.leased.Store(int32(len(m.leases)))
	for _, l := range m.leases {
		select {
		case l.reshared <- struct{}{}:
		default:
		}
	}
	m.notify()
}

func (m *membership) revoked(ctx context.Context, client *kgo.Client, topics map[string][]int32) {
	var leaving []*lease
	slots := slotsOf(topics)
	for _, l := range m.current() {
		if slices.Contains(slots, int32(l.slot)) {
			close(l.revoking)
			leaving = append(leaving, l)
		}
	}
	m.notify()
	grace, cancel := context.WithTimeout(ctx, revocationGrace)
	defer cancel()
	for _, l := range leaving {
		select {
		case <-l.released:
		case <-grace.Done():
		}
	}
	m.lost(ctx, client, topics)
}

func (m *membership) evicted(ctx context.Context, client *kgo.Client, topics map[string][]int32) {
	m.mu.Lock()
	m.wasEvicted.CompareAndSwap(false, m.joined)
	m.joined = false
	m.mu.Unlock()
	defer m.lost(ctx, client, topics)
	m.watcher.Evicted()
}

func (m *membership) lost(_ context.Context, _ *kgo.Client, topics map[string][]int32) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, slot := range slotsOf(topics) {
		delete(m.leases, int(slot))
	}
	m.leased.Store(int32(len(m.leases)))
	m.notify()
	m.watcher.Lost(slotsOf(topics)) // Last, so that the leases end even if it panics.
}

// slotsOf takes an assignment, whose only topic is the shuffle.
func slotsOf(topics map[string][]int32) []int32 {
	return slices.Concat(slices.Collect(maps.Values(topics))...)
}

func (m *membership) current() []*lease {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Collect(maps.Values(m.leases))
}

func (m *membership) owned() (slots []int, joined bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Collect(maps.Keys(m.leases)), m.joined
}

func (m *membership) count() int { return int(m.leased.Load()) }

func (m *membership) holds(l *lease) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.leases[l.slot] == l
}

var errLeaseLost = errors.New("a slot has moved to another process")

// generation returns the identity under which the given leases may commit.
//
// Kafka checks a commit's generation, not who owns its partitions. The client
// ends a lease before it rejoins without the slot, so a generation that is read
// under the same lock as a live lease is one in which nobody else has the slot.
func (m *membership) generation(leases []*lease) (member string, generation int32, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	member, generation = m.client.GroupMetadata()
	for _, l := range leases {
		// Kafka does not check a commit that has no generation.
		if m.leases[l.slot] != l || l.member != member || generation < 0 {
			return "", 0, errLeaseLost
		}
	}
	return member, generation, nil
}

// leave tells the group at once, so that the others need not wait for a time-out. No slot may be running.
func (m *membership) leave() {
	for _, l := range m.current() {
		l.release()
	}
	ctx, cancel := context.WithTimeout(context.Background(), 2*revocationGrace)
	defer cancel()
	_ = m.client.LeaveGroupContext(ctx) // If Kafka is out of reach, the session's time-out has the same effect.
	m.client.Close()
}
