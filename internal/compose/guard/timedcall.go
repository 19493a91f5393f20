package guard

import (
	"context"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/weirstream/weir/internal/compose/failure"
)

// timedCall is one call of a processor on another goroutine.
type timedCall struct {
	ended    <-chan struct{} // is closed when the call's context ends
	cancel   context.CancelFunc
	returned chan struct{}

	// These are the call's own until returned is closed.
	outputs []beam.U
	err     error
	late    bool
	metrics callMetrics
}

func (t *timed) start(ctx context.Context, in beam.T, out []beam.U) *timedCall {
	deadline := time.Now().Add(t.limit.Max)
	limited, cancel := context.WithDeadline(ctx, deadline)
	c := &timedCall{ended: limited.Done(), cancel: cancel, returned: make(chan struct{})}
	limited, c.metrics = withOwnMetrics(limited, ctx)
	step, process := t.step, t.current
	go func() {
		c.call(limited, step, process, in, out)
		// The clock decides, since a socket with the same deadline may fail before the context has ended.
		c.late = !time.Now().Before(deadline)
		close(c.returned)
	}()
	return c
}

// call runs the processor. Package failure cuts panic stacks at this method, by its name.
func (c *timedCall) call(ctx context.Context, step string, process Processor, in beam.T, out []beam.U) {
	returned := false
	defer func() {
		if !returned {
			c.err = failure.Recovered(step, recover())
		}
	}()
	c.outputs, c.err = process(ctx, in, out)
	returned = true
}

// await reports whether the call has returned, at the latest grace after the end of its context.
func (c *timedCall) await(grace time.Duration) bool {
	defer c.cancel()
	select {
	case <-c.returned:
		return true
	case <-c.ended:
	}
	select {
	case <-c.returned:
		return true
	case <-time.After(grace):
		return false
	}
}
