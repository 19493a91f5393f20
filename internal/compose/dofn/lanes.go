package dofn

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/log"

	"github.com/weirstream/weir/internal/compose/guard"
	"github.com/weirstream/weir/internal/compose/hosted"
)

// lanes is the instances of a [Pool]'s step. It makes one only when all the others are busy.
type lanes struct {
	model lane // has what they share
	front *guard.Guard

	idle     []*pooledLane // The last is used first, so light traffic needs few.
	busy     int
	returned chan *call // It has room for all that can be busy.
}

// pooledLane is a lane that takes part only in the bundles that need it.
type pooledLane struct {
	lane
	isSetUp, inBundle bool
}

// call is the work of one lane for some elements, or for none. Whoever takes it from lanes.returned has both again.
type call struct {
	lane         *pooledLane
	elements     []*element
	mergeMetrics func()
	err          error // of a lifecycle method
}

// teardownWait is how long a pool whose bundle has failed waits for its calls to heed their context.
const teardownWait = time.Second

var errGoexit = errors.New("a lifecycle method called runtime.Goexit, as t.Fatal does; return an error instead")

// setup makes the first instance, so that a step which cannot be set up fails where any other does.
func (ls *lanes) setup(ctx context.Context, model lane, front *guard.Guard) error {
	first := &pooledLane{lane: model, isSetUp: true}
	*ls = lanes{model: model, front: front, idle: []*pooledLane{first}, returned: make(chan *call, model.config.Concurrency.Calls())}
	return first.setup(ctx, nil)
}

func (ls *lanes) acquire(onBundle bool) *pooledLane {
	if len(ls.idle) == 0 {
		ls.idle = append(ls.idle, &pooledLane{lane: ls.model})
	}
	l := ls.idle[len(ls.idle)-1]
	ls.idle = ls.idle[:len(ls.idle)-1]
	ls.busy++
	l.guard.Follow(ls.front, onBundle)
	return l
}

// release follows each call.
func (ls *lanes) release(c *call) error {
	ls.idle = append(ls.idle, c.lane)
	ls.busy--
	c.mergeMetrics()
	return c.err
}

// callHere makes a call on this goroutine.
func (ls *lanes) callHere(ctx context.Context, elements []*element) *call {
	c := &call{lane: ls.acquire(true), elements: elements, mergeMetrics: func() {}}
	c.err = c.lane.process(ctx, elements)
	return c
}

// start makes a call on a goroutine of its own.
func (ls *lanes) start(ctx context.Context, elements []*element) {
	l := ls.acquire(false)
	ls.run(ctx, &call{lane: l, elements: elements}, func(ctx context.Context) error { return l.process(ctx, elements) })
}

func (ls *lanes) run(ctx context.Context, c *call, work func(context.Context) error) {
	ctx, c.mergeMetrics = guard.WithOwnMetrics(ctx)
	go func() {
		returned := false
		defer func() {
			if !returned {
				c.err = ls.model.config.Named(errGoexit)
			}
			ls.returned <- c
		}()
		c.err = work(ctx)
		returned = true
	}()
}

// finishBundle finishes it in all the lanes that it has used, at once, since each may have something to flush. None may be busy.
func (ls *lanes) finishBundle(ctx context.Context) (err error) {
	all := ls.idle
	ls.idle = make([]*pooledLane, 0, len(all))
	for _, l := range all {
		if l.inBundle && l.blueprint.Finishes {
			ls.busy++
			ls.run(ctx, &call{lane: l}, func(ctx context.Context) error { return l.bundleMethod(ctx, hosted.FinishBundleMethod) })
		} else {
			ls.idle = append(ls.idle, l)
		}
	}
	for ls.busy > 0 {
		err = cmp.Or(err, ls.release(<-ls.returned))
	}
	for _, l := range all {
		l.inBundle = false
	}
	return err
}

// teardown leaves a lane that is still busy to be torn down when its call returns.
func (ls *lanes) teardown(ctx context.Context) (err error) {
	patience, cancel := context.WithTimeout(context.WithoutCancel(ctx), teardownWait)
	defer cancel()
	for ls.busy > 0 && patience.Err() == nil {
		select {
		case c := <-ls.returned:
			_ = ls.release(c) // Its bundle has already failed.
		case <-patience.Done():
		}
	}
	for _, l := range ls.idle {
		err = cmp.Or(err, l.teardown(ctx, nil))
	}
	for range ls.busy {
		detached, _ := guard.WithOwnMetrics(context.WithoutCancel(ctx))
		go func() {
			if err := (<-ls.returned).lane.teardown(detached, nil); err != nil {
				log.Warnf(detached, "%q, in an instance whose call had outlasted a failed bundle", err)
			}
		}()
	}
	ls.idle, ls.busy = nil, 0
	return err
}

// process gives the elements their outcomes.
func (l *pooledLane) process(ctx context.Context, elements []*element) error {
	if err := l.join(ctx); err != nil {
		return err
	}
	if l.blueprint.Batch == 0 {
		e := elements[0]
		l.frame.Pane, l.frame.Window, l.frame.Time = e.place.pane, e.place.windows[0], e.place.time
		e.outcome = l.guard.Try(ctx, e.in)
		e.times = slices.Clone(l.frame.Times)
		return nil
	}
	batch := make(guard.Batch, len(elements))
	for i, e := range elements {
		batch[i] = e.in
	}
	for i, outcome := range l.guard.TryBatch(ctx, batch) {
		elements[i].outcome = outcome
	}
	return nil
}

// join makes the lane ready for its first call in a bundle.
func (l *pooledLane) join(ctx context.Context) error {
	if !l.isSetUp {
		l.isSetUp = true
		if err := l.setup(ctx, nil); err != nil {
			return err
		}
	}
	if l.inBundle {
		return nil
	}
	l.inBundle = true
	if !slices.Contains(l.blueprint.BundleMethods, hosted.StartBundleMethod) {
		return nil
	}
	return l.bundleMethod(ctx, hosted.StartBundleMethod)
}

func (l *pooledLane) bundleMethod(ctx context.Context, method string) error {
	outputs, err := l.callBundleMethod(ctx, method)
	if err == nil && len(outputs) > 0 {
		return l.config.Named(errors.New(method + " gave an output, which each of the step's instances would repeat; give the step weir.Concurrent(1)"))
	}
	return err
}
