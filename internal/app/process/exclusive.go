package process

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/app/admin"
	"github.com/weirstream/weir/internal/kafka/conn"
)

// exclusive is a membership of the application's group that admits no other. It is a lock that a dead
// process does not keep, and Kafka checks it when it is given offsets, as it checks a slot's lease.
type exclusive struct {
	client *kgo.Client
	member string

	granted chan struct{}
	grant   func()
	// lose ends the work that the lock is for.
	lose  context.CancelCauseFunc
	group string
}

// unique names a group protocol. Kafka admits no member whose protocol differs from the others'.
type unique struct {
	kgo.GroupBalancer
	name string
}

func (u unique) ProtocolName() string { return u.name }

var errLockLost = &retriableError{error: errors.New("the group has evicted this process")}

// exclusively calls work while no copy can run. The error wraps kerr.InconsistentGroupProtocol if the group has a member.
func (p *process) exclusively(ctx context.Context, work func(context.Context, *stoppedApp) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	lock := &exclusive{granted: make(chan struct{}), lose: cancel, group: p.opts.ApplicationID}
	lock.grant = sync.OnceFunc(func() { close(lock.granted) })
	var err error
	lock.client, err = p.clients.open(
		kgo.ClientID(admin.ClientID(lock.group)),
		kgo.ConsumerGroup(lock.group),
		kgo.ConsumeTopics(p.topics.Shuffle.Name),
		kgo.Balancers(unique{kgo.RangeBalancer(), admin.ExclusivePrefix + rand.Text()}),
		kgo.DisableAutoCommit(),
		kgo.SessionTimeout(p.opts.SessionTimeout),
		kgo.HeartbeatInterval(min(p.opts.SessionTimeout/4, time.Second)),
		kgo.OnPartitionsAssigned(lock.assigned),
		kgo.WithHooks(lock),
	)
	if err != nil {
		return fmt.Errorf("joining group %q: %w", lock.group, err)
	}
	defer lock.release()
	select {
	case <-lock.granted:
		lock.member, _ = lock.client.GroupMetadata()
		app := p.stored(ctx)
		app.lock = lock
		err = work(ctx, app)
	case <-ctx.Done():
		err = ctx.Err()
	}
	if err != nil && closed(ctx.Done()) {
		return context.Cause(ctx)
	}
	return err
}

func (l *exclusive) assigned(_ context.Context, client *kgo.Client, topics map[string][]int32) {
	for topic := range topics {
		client.PauseFetchTopics(topic)
	}
	l.grant()
}

// OnGroupManageError implements kgo.HookGroupManageError.
func (l *exclusive) OnGroupManageError(err error) {
	if closed(l.granted) {
		l.lose(fmt.Errorf("%w: %v", errLockLost, err)) //nolint:errorlint // Another member's protocol is no longer a reason to wait.
	} else if conn.IsPermanent(err) {
		l.lose(explainGroupError(l.group, err))
	}
}

// generation returns the identity under which to commit. New partitions start a generation, but keep the member.
func (l *exclusive) generation() (member string, generation int32, err error) {
	if member, generation = l.client.GroupMetadata(); member != l.member || generation < 0 {
		return "", 0, errLockLost
	}
	return member, generation, nil
}

func (l *exclusive) release() {
	ctx, cancel := context.WithTimeout(context.Background(), 2*revocationGrace)
	defer cancel()
	_ = l.client.LeaveGroupContext(ctx) // If Kafka is out of reach, the session's time-out has the same effect.
	l.client.Close()
}
