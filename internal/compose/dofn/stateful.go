package dofn

import (
	"context"
	"encoding/json"
	"errors"
	"reflect"
	"slices"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/mtime"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/state"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/timers"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/util/reflectx"

	"github.com/weirstream/weir/internal/compose/codec"
	"github.com/weirstream/weir/internal/compose/guard"
	"github.com/weirstream/weir/internal/compose/hosted"
	"github.com/weirstream/weir/internal/compose/keyed"
	"github.com/weirstream/weir/internal/compose/resume"
)

// Stateful runs a [keyed.Logic] on what [Sender]s have made, with ordinary Beam state and timers.
// After the usual outputs it has one for the unmatched elements of each side, as a [Receiver] takes them.
type Stateful struct {
	Spec keyed.Spec
	// Config is for the step's function. Right is for the failures of a join's right side, and Timer for the user's OnTimer.
	Config       guard.StepConfig
	Right, Timer *guard.StepConfig `json:",omitempty"`
	// Key is the declaration of a key function, and Fields the configuration of the user's own logic.
	Key    string
	Fields json.RawMessage `json:",omitempty"`
	// Hosted is set if the key of a step that retries later is one of hosted.Blueprints.
	Hosted bool `json:",omitempty"`
	// Pair is the entry at which a join's failed pairs are resumed.
	Pair   *resume.Entry `json:",omitempty"`
	Demand OutputDemand
	// Endless is set if the input is unbounded.
	Endless bool `json:",omitempty"`
	// Broadcast and layout are for Weir's planner, as in [Step].
	Broadcast bool `json:"-"`
	layout    Layout

	// Beam finds these by their types. [NewStateful] gives them their stored names.
	Head   state.Value[[]byte]
	Pages  state.Map[int64, []byte]
	Alarms Alarms

	logic  keyed.Logic
	holder keyed.Holder // the logic, if it is one
	engine Engine       // nil on other runners
	turn   keyed.Turn
	store  beamStore
	calls  effects
}

// Engine is what Weir's runner tells a step about time and its table, and its short ways to a key's state and alarm.
type Engine interface {
	// Watermark is that of the step's input: every timer before it is due.
	Watermark() beam.EventTime
	Now() beam.EventTime
	// TableLoaded is for a lookup. Until it is true, no timer of the step fires in processing time.
	TableLoaded() bool
	// Early is true while a drain fires the alarms in processing time ahead of the clock.
	Early() bool
	Draining() bool
	// MoveAlarm stands for the timer in event time of a key that holds the watermark no earlier. It costs half as much, since
	// it is told when that was due. Either time may be [keyed.Never]. If the first is wrong, an alarm too many fires.
	MoveAlarm(key []byte, from, to beam.EventTime)
	// Head and SetHead are those of [Stateful.Head], with no copy. The first one's result must not be changed.
	Head(key []byte) ([]byte, error)
	SetHead(key, head []byte) error
}

// Alarms says which Beam timers a step has. On other runners than Weir it has both only
// if it must, since the Go SDK's harness can wait for ever on Prism for the input of a DoFn with two.
type Alarms struct{ InEventTime, InProcessingTime bool }

const (
	eventAlarm = "event time"
	clockAlarm = "processing time"
)

// Timers implements [timers.PipelineTimer].
func (a Alarms) Timers() map[string]timers.TimeDomain {
	families := map[string]timers.TimeDomain{}
	if a.InEventTime {
		families[eventAlarm] = timers.EventTimeDomain
	}
	if a.InProcessingTime {
		families[clockAlarm] = timers.ProcessingTimeDomain
	}
	return families
}

// Layout describes the parts of a step's state by their names.
type Layout map[string]Part

// Part is a kind of state, and the types that it has encoded.
type Part struct {
	Kind  string
	Types []reflect.Type
}

// NewStateful returns the DoFn of a logic.
func NewStateful(spec keyed.Spec, config guard.StepConfig, key string, layout Layout) *Stateful {
	return &Stateful{
		Spec: spec, Config: config, Key: key, layout: layout,
		Head: state.MakeValueState[[]byte]("head"), Pages: state.MakeMapState[int64, []byte]("pages"),
		Alarms: Alarms{InEventTime: true},
	}
}

// Stores adds a part to the description of the step's state.
func (fn *Stateful) Stores(name string, part Part) { fn.layout[name] = part }

// UnmatchedOutput is the place of a side's unmatched elements.
func (fn *Stateful) UnmatchedOutput(side keyed.Side) int {
	if fn.Config.Origin == "" {
		return FailuresOutput + 1 + int(side)
	}
	return PairsOutput + 1 + int(side)
}

func (fn *Stateful) parts() Step {
	c := &fn.calls
	step := stepWith(&fn.Config, outletOf(&c.main.guard, &fn.Config), outletOf(&c.timer.guard, &fn.Config), Outlet{&c.right, NoOutput, NoOutput})
	step.InOrder, step.Layout, step.UseEngine = true, fn.layout, func(e Engine) { fn.engine = e }
	step.LooksUp, step.Broadcast = fn.Spec.Lookup != nil, fn.Broadcast
	if fn.Spec.Lookup != nil || fn.Spec.Own != nil {
		step.Alarms = &fn.Alarms
	}
	return step
}

func (fn *Stateful) methods(failures FailureEmitter) map[string]reflectx.Func {
	fn.calls.fn, fn.calls.out = fn, timedOutputs{demand: &fn.Demand, tracks: fn.Config.Origin != "", failures: failures}
	unmatched := reflect.TypeFor[func(beam.EventTime, []byte, []byte)]()
	head, tail := []reflect.Type{beam.EventTimeType, state.ProviderType, timers.ProviderType, bytesType}, append(fn.calls.out.params(), unmatched, unmatched)

	methods := methodSet{}
	methods.add(hosted.SetupMethod, nil, fn.setup)
	methods.add(hosted.ProcessMethod, slices.Concat(head, []reflect.Type{bytesType}, tail), fn.processElement)
	methods.add("OnTimer", slices.Concat(head, []reflect.Type{reflect.TypeFor[timers.Context]()}, tail), fn.onTimer)
	methods.add(hosted.TeardownMethod, nil, func(ctx context.Context, _ []any) error {
		return errors.Join(fn.calls.main.teardown(ctx, nil), fn.calls.timer.teardown(ctx, nil))
	})
	return methods
}

func (fn *Stateful) setup(ctx context.Context, _ []any) error {
	if lookup := fn.Spec.Lookup; lookup != nil && fn.engine == nil {
		if fn.Endless {
			return fn.Config.Named(errors.New("only Weir's Go runner can load a table before an endless stream; use --runner=weir, or give every read kafkaio.StopAtEnd()"))
		}
		lookup.Unloaded = true
	}
	if join := fn.Spec.Join; join != nil {
		join.Lingers = fn.engine != nil
	}
	fn.logic, fn.store.fn, fn.turn.Effects = fn.Spec.Logic(), fn, &fn.calls
	fn.holder, _ = fn.logic.(keyed.Holder)
	return fn.calls.setup(ctx)
}

func (fn *Stateful) processElement(ctx context.Context, args []any) error {
	r := codec.Reader{Rest: args[4].([]byte)}
	e := keyed.ReadElement(&r)
	if r.Err != nil {
		return fn.Config.Named(r.Err)
	}
	before := fn.begin(ctx, args)
	if err := fn.logic.Take(&fn.turn, args[0].(beam.EventTime), e); err != nil {
		return err
	}
	return fn.finish(args, before)
}

func (fn *Stateful) onTimer(ctx context.Context, args []any) error {
	before := fn.begin(ctx, args)
	fn.turn.Held = args[0].(beam.EventTime)
	// An alarm's hold is its time. Where the runner says so, what is due after that need not wait for an alarm of its own.
	clock, through := keyed.EventTime, max(fn.turn.Held, fn.turn.Watermark-1)
	if args[4].(timers.Context).Family == clockAlarm {
		clock, through = keyed.ProcessingTime, fn.turn.Held
	}
	if err := fn.logic.Wake(&fn.turn, clock, through); err != nil {
		return err
	}
	before.fired[clock] = true
	return fn.finish(args, before)
}

// alarms is what a key's Beam timers are set to.
type alarms struct {
	at    keyed.Alarms
	holds keyed.Alarms
	fired [2]bool
}

func (fn *Stateful) alarms() alarms {
	at := fn.logic.Alarms(&fn.turn.State)
	if fn.holder != nil {
		if hold := fn.holder.Hold(&fn.turn.State); hold != keyed.Never {
			return alarms{at: at, holds: keyed.Alarms{hold, hold}}
		}
	}
	return alarms{at: at, holds: at}
}

func (fn *Stateful) begin(ctx context.Context, args []any) alarms {
	fn.store.provider = args[1].(state.Provider)
	fn.calls.ctx, fn.calls.key, fn.calls.out.emitters = ctx, args[3].([]byte), args[5:]
	if fn.engine != nil {
		fn.turn.Watermark, fn.turn.Now, fn.turn.TableLoaded = fn.engine.Watermark(), fn.engine.Now(), fn.engine.TableLoaded()
		fn.turn.Early, fn.turn.Draining = fn.engine.Early(), fn.engine.Draining()
	} else {
		fn.turn.Watermark, fn.turn.Now = mtime.MinTimestamp, mtime.Now()
	}
	fn.turn.State.Open(&fn.store)
	return fn.alarms()
}

func (fn *Stateful) finish(args []any, before alarms) error {
	now, provider := fn.alarms(), args[2].(timers.Provider)
	for clock, family := range [...]string{keyed.EventTime: eventAlarm, keyed.ProcessingTime: clockAlarm} {
		at, hold, was := now.at[clock], now.holds[clock], before.at[clock]
		if before.fired[clock] {
			was = keyed.Never
			if fn.Spec.Join != nil && at < fn.turn.Held { // What one alarm has had no time for must not be late either.
				at, hold = fn.turn.Held, fn.turn.Held
			}
		} else if fn.Spec.Join != nil && at < was && was < fn.turn.Watermark {
			continue // It is about to fire, or is that of a longer span. An earlier one would make what is overdue late.
		}
		switch {
		case keyed.Clock(clock) == keyed.EventTime && fn.engine != nil && fn.holder == nil:
			// What has fired may have been an alarm too many, and then the right one is still set.
			if at != was || at != before.at[clock] {
				fn.engine.MoveAlarm(fn.calls.key, before.at[clock], at)
			}
		case at == was && (at == keyed.Never || hold == before.holds[clock]):
		case at == keyed.Never:
			provider.Set(timers.TimerMap{Family: family, Clear: true})
		default:
			provider.Set(timers.TimerMap{Family: family, FireTimestamp: at, HoldTimestamp: hold})
		}
	}
	if err := fn.turn.State.Save(); err != nil {
		return fn.Config.Named(err)
	}
	return nil
}
