package process

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/weirstream/weir/internal/compose/witness"
	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/internal/engine/bundle"
	"github.com/weirstream/weir/internal/model/metric"
	"github.com/weirstream/weir/internal/state"
	"github.com/weirstream/weir/internal/status/monitor"
	"github.com/weirstream/weir/internal/wire"
)

// worker is the goroutine of one slot, for the length of one lease or until a commit fails.
type worker struct {
	*session
	lease *lease
	watch *monitor.SlotWatch
	// stopping is closed when the worker should commit what it has and end.
	stopping chan struct{}
	stop     func()
	cancel   context.CancelFunc
	exited   chan struct{}

	mu        sync.Mutex
	store     *state.SlotStore
	abandoned bool

	records *spool // of the open epoch

	// The outcome, valid once exited is closed. Result is not nil if the whole job has finished.
	result metric.Set
	// metrics are the slot's own, if it stopped with everything committed.
	metrics metric.Set
	err     error
}

var errGoexit = errors.New("user code ended the slot's goroutine with runtime.Goexit, as testing.T.Fatal does")

func (s *session) startWorker(ctx context.Context, l *lease) *worker {
	w := &worker{session: s, lease: l, watch: s.Monitor.Watch(l.slot), stopping: make(chan struct{}), exited: make(chan struct{}), err: errGoexit}
	w.stop = sync.OnceFunc(func() { close(w.stopping) })
	if s.Monitor.Watched() {
		ctx = witness.With(ctx, w.watch.Saw)
	}
	ctx, w.cancel = context.WithCancel(ctx)
	go func() {
		defer s.members.notify()
		defer close(w.exited)
		defer w.abandon()
		// The process may serve other jobs, or be a service that only embeds the runner.
		defer func() {
			if cause := recover(); cause != nil {
				w.err = fmt.Errorf("slot %d panicked outside any step; what was committed stands: %v\n\n%s", l.slot, cause, debug.Stack())
			}
		}()
		if w.err = w.run(ctx); errors.Is(w.err, bundle.ErrLost) {
			s.losses.add(l.slot)
		}
	}()
	return w
}

// abandon cuts the worker off from everything shared. It may still be inside user code, but nothing it does counts.
func (w *worker) abandon() {
	w.cancel()
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.abandoned = true; w.store != nil {
		w.store.Close()
	}
}

func (w *worker) openStore() (*state.SlotStore, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.abandoned {
		return nil, context.Canceled
	}
	w.store = w.Disk.Slot(w.lease.slot)
	return w.store, nil
}

func (w *worker) run(ctx context.Context) (err error) {
	// There is nothing to commit before the slot runs, so a stop need not wait for the restore.
	restoring, restored := context.WithCancel(ctx)
	defer restored()
	go func() {
		select {
		case <-w.stopping:
			restored()
		case <-restoring.Done():
		}
	}()
	store, offset, err := w.restore(restoring)
	if restoring.Err() != nil {
		return nil
	} else if err != nil {
		return err
	}

	w.records = w.newSpool()
	defer func() { err = errors.Join(err, w.records.close()) }()
	view, err := state.NewView(store, offset, max(w.CacheBytes/w.Slots, 4<<20), w.logChange)
	if err != nil {
		return err
	}
	slot, err := engine.Open(ctx, engine.Config{
		Plan: w.Plan, Slot: w.lease.slot, Slots: w.Slots, State: view, Outbox: w, Harness: w.Harness, Log: w.Log,
		Budget: w.budget, BundleSize: w.BundleSize, InboxLimit: inboxLimit, SplitInterval: w.CommitInterval, RecordLimits: w.users.limits,
	})
	if err != nil {
		return err
	}
	returned := false
	defer func() {
		// After runtime.Goexit, even from a Teardown, a Close names the step.
		if !returned {
			w.err = cmp.Or(slot.Close(context.WithoutCancel(ctx)), errGoexit)
		}
	}()
	err = w.runSlot(ctx, slot)
	returned = true
	return err
}

func (w *worker) runSlot(ctx context.Context, slot *engine.Slot) (err error) {
	defer func() {
		// The SDK repeats a DoFn's failure when it is torn down.
		if closeErr := slot.Close(context.WithoutCancel(ctx)); err == nil {
			err = closeErr
		}
	}()
	if result, finished := slot.Result(); finished {
		w.result = result
		return nil
	}
	inbox, err := w.openInbox(ctx, slot.Position())
	if err != nil {
		return err
	}
	in, err := w.newIntake(ctx, slot, inbox)
	if err != nil {
		return err
	}
	p := &pump{worker: w, intake: in}
	err = p.run(ctx)
	p.finalizeInFlight(ctx)
	return err
}

func (w *worker) openInbox(ctx context.Context, position int64) (*reader, error) {
	topic := w.topics.shuffle.Name
	start, err := listOffset(ctx, kadm.NewClient(w.admin).ListStartOffsets, topic, w.lease.slot)
	if err != nil {
		return nil, err
	}
	if position < start {
		return nil, fmt.Errorf("topic %s, partition %d starts at offset %d, but slot %d has consumed it only up to %d: records were deleted unread; use a new application id",
			topic, w.lease.slot, start, w.lease.slot, position)
	}
	end, err := listOffset(ctx, kadm.NewClient(w.admin).ListEndOffsets, topic, w.lease.slot)
	if err != nil {
		return nil, err
	}
	if position > end {
		return nil, fmt.Errorf("topic %s, partition %d ends at offset %d, but slot %d has consumed it up to %d: it was created again, or the broker has lost records; %s",
			topic, w.lease.slot, end, w.lease.slot, position, waysForward)
	}
	return w.newReader(topic, w.lease.slot, position)
}

func (w *worker) newSpool() *spool { return &spool{dir: w.Disk.Scratch} }

// Send implements engine.Outbox.
func (w *worker) Send(slot int, record []byte) {
	w.worked.Store(true)
	w.records.add(w.topics.shuffle.Name, slot, "", record)
}

// Write implements engine.Outbox.
func (w *worker) Write(topic string, lane int, record []byte) {
	w.records.addEncoded(topic, lane, record)
}

var changeHeader = wire.AppendChange(nil, nil)

func (w *worker) logChange(key string, value []byte) {
	if value == nil {
		w.records.add(w.topics.state.Name, w.lease.slot, key)
	} else {
		w.records.add(w.topics.state.Name, w.lease.slot, key, changeHeader, value)
	}
}
