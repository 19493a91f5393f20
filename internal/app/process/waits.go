package process

import (
	"github.com/weirstream/weir/internal/engine/bundle"
	"github.com/weirstream/weir/internal/status/monitor"
)

// waitingWatcher keeps what a careful slot waits for, Kafka and the other slots' calls, from counting as a long call of its step.
type waitingWatcher struct {
	bundle.Watcher
	watch *monitor.SlotWatch
}

func (w waitingWatcher) Excuse(whole bundle.Whole) (func() error, error) {
	defer w.watch.Waits()()
	end, err := w.Watcher.Excuse(whole)
	if end == nil {
		return nil, err
	}
	return func() error {
		defer w.watch.Waits()()
		return end()
	}, err
}

func (w waitingWatcher) Enter(c *bundle.Call) (bundle.Verdict, error) {
	defer w.watch.Waits()()
	return w.Watcher.Enter(c)
}

func (w waitingWatcher) Leave(c *bundle.Call) error {
	defer w.watch.Waits()()
	return w.Watcher.Leave(c)
}
