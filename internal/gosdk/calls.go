package gosdk

import (
	"context"
	"errors"
	"slices"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/runtime/exec"

	"github.com/weirstream/weir/internal/compose/dofn"
	"github.com/weirstream/weir/internal/compose/failure"
	"github.com/weirstream/weir/internal/engine/bundle"
	"github.com/weirstream/weir/internal/model/metric"
	"github.com/weirstream/weir/internal/wire"
)

// callSite stands before a unit that calls user code. It keeps track of which call is in
// progress, so that a failure can name its element, and asks the bundle's watcher if there is one.
type callSite struct {
	exec.Node
	calls *calls
	step  string
	// place is one more than the step's in the stage, as a trail has it.
	place uint16
	// id is its index in calls.sites.
	id int
	// composer is nil unless the step is the composer's.
	composer *dofn.Step
	// own is the unit, if that is Weir's caller of a DoFn.
	own *doFn

	// These are of the call in progress. A timer or a restriction has no element, nor has a composer's step unless it is watched.
	element *exec.FullValue
	grouped bool
	nth     int

	// made counts the calls for the input at madeFor, while there is a watcher.
	made, madeFor int
	encode        func(*exec.FullValue) ([]byte, error) // made on first use
}

// calls follows those of one processor.
type calls struct {
	processor *processor
	// sites starts with one that stands for no call.
	sites []*callSite
	// first is the site of the calls that the runner makes itself: timers and restrictions.
	first *callSite
	// current is the id of the innermost call that has not returned well. A pointer would cost each call two write barriers.
	current int

	// These are of the bundle in progress.
	watcher bundle.Watcher
	trail   *wire.Trail
	digests []uint64
	counts  metric.Set
	// endExcuse is set in place of the watcher, if that does not want to hear of the calls.
	endExcuse func() error
	// input is the element or timer at index. It is nil for calls that come from StartBundle or FinishBundle.
	input []byte
	index int
	// serial tells the inputs of all bundles apart, and number counts the calls for this one.
	serial, number int

	ownTrail wire.Trail
}

func newCalls(p *processor) *calls {
	c := &calls{processor: p}
	c.sites = []*callSite{{calls: c}}
	c.first = c.newSite(nil, p.stage.Steps[0])
	return c
}

func (c *calls) newSite(unit exec.Node, step string) *callSite {
	s := &callSite{Node: unit, calls: c, step: step, place: uint16(slices.Index(c.processor.stage.Steps, step) + 1), id: len(c.sites)}
	s.own, _ = unit.(*doFn)
	c.sites = append(c.sites, s)
	return s
}

// before returns own, which has taken the place of one of the SDK's units, behind a call site if that unit calls user code.
func (c *calls) before(sdk, own exec.Node) exec.Node {
	if _, isOurs := own.(*reshaper); isOurs {
		return own
	}
	switch unit := sdk.(type) {
	case *exec.ParDo:
		site := c.newSite(own, unit.PID)
		if step, ok := composerStep(unit); ok {
			site.composer = &step
			for _, outlet := range step.Outlets {
				outlet.Guard.BeforeAbandoning(c.linger)
			}
			if unit.PID == c.first.step { // Its timers are guarded too.
				c.first.composer = &step
			}
		}
		return site
	case *exec.LiftedCombine:
		return c.newSite(own, unit.PID)
	case *exec.Combine:
		return c.newSite(own, unit.PID)
	case *exec.MergeAccumulators:
		return c.newSite(own, unit.PID)
	case *exec.ExtractOutput:
		return c.newSite(own, unit.PID)
	}
	return own
}

func (c *calls) startBundle(b *bundle.Bundle) (err error) {
	c.current, c.watcher, c.trail, c.digests, c.counts = 0, b.Watcher, b.Trail, nil, nil
	if c.trail == nil {
		c.trail = &c.ownTrail
	}
	c.endInputs(b)
	if c.watcher == nil {
		return nil
	}
	p := c.processor
	c.counts = metric.Set{}
	if c.digests, err = p.digestInputs(b); err != nil {
		return err
	}
	c.endExcuse, err = c.watcher.Excuse(bundle.Whole{
		Stage: p.stage.Descriptor.GetId(), Inputs: c.digests, Remade: b.Remade, Overlaps: p.width > 1 && !p.stage.Splittable,
	})
	if c.endExcuse != nil {
		c.watcher = nil
	}
	return err
}

// finishBundle lets go of the bundle's elements, which may be large.
func (c *calls) finishBundle() {
	c.input, c.watcher, c.endExcuse = nil, nil, nil
	for _, s := range c.sites {
		s.element = nil
	}
}

// startInput comes before the calls for one element or timer of the bundle.
func (c *calls) startInput(index int, kind wire.InputKind, input []byte) {
	c.input, c.index, c.number = input, index, 0
	c.serial++
	c.trail.SetInput(kind, input)
}

// endInputs comes before the calls that belong to none.
func (c *calls) endInputs(b *bundle.Bundle) {
	c.startInput(b.Count+len(b.Timers), wire.ElementInput, nil)
}

func (s *callSite) ProcessElement(ctx context.Context, e *exec.FullValue, values ...exec.ReStream) (err error) {
	c := s.calls
	if s.composer == nil || c.watcher != nil {
		s.element, s.grouped = e, len(values) > 0
	}
	if c.watcher != nil {
		return s.call(func() error { return s.Node.ProcessElement(ctx, e, values...) })
	}
	caller := c.enter(s)
	if d := s.own; d != nil && len(e.Windows) == 1 && d.takes(e, values) {
		// The usual case saves a frame here, since fused steps nest deeply.
		outer := d.begin()
		err = d.end(outer, d.process(e, e.Windows))
	} else {
		err = s.Node.ProcessElement(ctx, e, values...)
	}
	if err == nil {
		c.enter(caller)
	}
	return err
}

func (c *calls) linger(returned <-chan struct{}) {
	if c.watcher != nil {
		c.watcher.Linger(returned)
	}
}

func (c *calls) enter(s *callSite) (caller *callSite) {
	caller, c.current = c.sites[c.current], s.id
	c.trail.SetStep(s.place)
	return caller
}

// call runs the step, unless the watcher says otherwise.
func (s *callSite) call(run func() error) error {
	c, verdict := s.calls, bundle.Run
	var call *bundle.Call
	if c.watcher != nil {
		call = s.count()
		var err error
		if verdict, err = c.watcher.Enter(call); err != nil {
			return c.processor.current.fail(err)
		}
	}
	if verdict != bundle.Run {
		return s.pass(verdict, run)
	}
	caller := c.enter(s)
	if err := run(); err != nil {
		return err
	}
	c.enter(caller)
	if call != nil {
		if err := c.watcher.Leave(call); err != nil {
			return c.processor.current.fail(err)
		}
	}
	return nil
}

func (s *callSite) count() *bundle.Call {
	c := s.calls
	if s.madeFor != c.serial {
		s.made, s.madeFor = 0, c.serial
	}
	s.nth = s.made
	call := s.describe(c.digests, c.index, s.nth)
	s.made++
	c.number++
	return call
}

func (s *callSite) describe(digests []uint64, index, nth int) *bundle.Call {
	c := s.calls
	p := c.processor
	return &bundle.Call{
		Stage: p.stage.Descriptor.GetId(), Step: s.step, Composer: s.composer != nil, Inputs: digests, Index: index, Input: c.input,
		Number: c.number, Nth: nth, Loose: c.loose(), Remade: p.current.bundle.Remade, Subject: s,
	}
}

func (c *calls) loose() bool { return c.processor.stage.Splittable || c.input == nil }

// Dead letters are stored and selected by these types.
var (
	errConvicted = &failure.OwnError{
		Type:    "weir.crashError",
		Message: "the process died again and again while this step had this element, as from a stack overflow, os.Exit, a lack of memory or a crash in C; the log of those starts may say which",
	}
	errSkipped = &failure.OwnError{Type: "weir.skippedError", Message: "the element was passed with `weir app skip`"}
)

// pass takes the element past the step. A composer's step makes a failure of it, without calling the user's function.
func (s *callSite) pass(verdict bundle.Verdict, run func() error) error {
	key, cause := metric.Convictions(s.step), errConvicted
	if verdict == bundle.Skip {
		key, cause = metric.SkippedElements(s.step), errSkipped
	}
	s.calls.counts.Add(key, metric.Value{Sum: 1})
	if combiner, ok := s.Node.(*precombine); ok && !combiner.keys.empty() {
		combiner.keys.take(nil)
	}
	if s.composer == nil {
		return nil
	}
	s.composer.Overrule(cause)
	defer s.composer.Overrule(nil)
	return run()
}

// blame adds its element to the failure of a plain DoFn. A composer's step fails the job only for what is no element's fault.
func (c *calls) blame(err error) error {
	failed, ok := errors.AsType[*bundle.Error](err)
	site := c.sites[c.current]
	if !ok || failed.Call != nil || site.step != failed.Step || site.composer != nil {
		return err
	}
	nth := -1
	if c.watcher != nil {
		nth = site.nth
	}
	failed.Call = site.describe([]uint64{c.digestOfInput()}, 0, nth)
	failed.Call.Subject = capture(site)
	failed.Element = failed.Call.Name()
	return err
}

// run executes a bundle. One of a splittable DoFn is a single call, which the runner cannot stand before.
func (c *calls) run(b *bundle.Bundle, execute func() error) (skipped bool, err error) {
	if c.endExcuse != nil {
		defer func() {
			if failed := c.endExcuse(); failed != nil && err == nil {
				err = c.processor.current.fail(failed)
			}
		}()
	}
	if !c.processor.stage.Splittable {
		return false, execute()
	}
	c.startInput(0, wire.ElementInput, b.Data)
	skipped = true
	err = c.first.call(func() error {
		skipped = false
		return execute()
	})
	return skipped, err
}

// awaited reports whether the watcher wants the bundle's restriction to go on as it did before.
func (c *calls) awaited() bool { return c.watcher != nil && c.watcher.Awaits(c.digests[0]) }
