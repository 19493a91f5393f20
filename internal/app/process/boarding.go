package process

import (
	"sync"
	"time"
)

// boardingTime is how long a transaction waits for the slots that it has called.
const boardingTime = time.Millisecond

// boarding tells the slots that have run out of input when to cut their epochs.
//
// They cut together, so that one transaction serves them all, and as late as
// they can, so that it takes all that has arrived. They also leave a gap after the
// last commit: a broker that is still writing its markers makes the next wait 20 ms.
type boarding struct {
	mu     sync.Mutex
	called chan struct{}
	gap    *time.Timer
}

func newBoarding() *boarding {
	b := &boarding{called: make(chan struct{})}
	b.gap = time.AfterFunc(0, b.call)
	return b
}

// next is closed when an epoch would be committed at once.
func (b *boarding) next() <-chan struct{} {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.called
}

func (b *boarding) call() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !closed(b.called) {
		close(b.called)
	}
}

// gather returns the first epoch with all that follow it closely, and ends the call.
func (b *boarding) gather(first *epoch, epochs <-chan *epoch, slots int) []*epoch {
	b.gap.Stop()
	b.call()
	batch, departure := []*epoch{first}, time.After(boardingTime)
	for waiting := true; waiting && len(batch) < slots; {
		select {
		case e := <-epochs:
			batch = append(batch, e)
		case <-departure:
			waiting = false
		}
	}
	b.mu.Lock()
	b.called = make(chan struct{})
	b.mu.Unlock()
	for len(epochs) > 0 {
		batch = append(batch, <-epochs)
	}
	return batch
}

// callAfter makes the next call once the gap has passed.
func (b *boarding) callAfter(gap time.Duration) { b.gap.Reset(gap) }
