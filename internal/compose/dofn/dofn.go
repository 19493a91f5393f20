// Package dofn has the DoFns that run steps: [Plain], [First] and [Tracked] for a
// function, [Host] for a hosted step, and [Pool] for either if it works on several elements at once.
// A step with state is a [Sender] before its shuffle and a [Stateful] behind it; an aggregate
// has a [Combiner] and a [Total] there.
//
// They are written over Beam's type variables (T is the input, U the output, X the
// origin) because registering a generic DoFn costs the compiler seconds and hundreds
// of megabytes for each pair of types. They have no ordinary DoFn methods: Beam asks
// for them through [Register].
package dofn

import (
	"context"
	"reflect"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/util/reflectx"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"

	"github.com/weirstream/weir/internal/compose/failure"
	"github.com/weirstream/weir/internal/compose/guard"
)

func init() {
	register.Emitter1[beam.U]()
	register.Emitter2[beam.T, beam.U]()
	register.Emitter2[beam.X, beam.U]()
	register.Emitter2[beam.EventTime, beam.U]()
	register.Emitter3[beam.EventTime, beam.T, beam.U]()
	register.Emitter3[beam.EventTime, beam.X, beam.U]()
	register.Emitter2[beam.EventTime, beam.T]()
	register.Emitter3[beam.EventTime, beam.T, beam.T]()
	register.Emitter3[beam.EventTime, beam.X, beam.T]()
	register.Emitter2[[]byte, beam.U]()
	register.Emitter3[beam.EventTime, []byte, []byte]()
}

// DoFn is a pointer to one of this package's DoFns.
type DoFn interface {
	methods(FailureEmitter) map[string]reflectx.Func
	parts() Step
}

// Step is what a runner in the same process may see of a DoFn that runs a step.
type Step struct {
	Config *guard.StepConfig
	// Guard is the first of the outlets'. Guards are ready once Beam has called the DoFn's Setup.
	Guard *guard.Guard
	// Outlets has one for each kind of call that the DoFn makes.
	Outlets []Outlet

	// Direct is nil unless the runner may make the step's calls itself.
	Direct *Direct

	// InOrder is set if no element may overtake another, and so none may be set aside in an outage.
	InOrder bool
	// LooksUp is set if the input is a Flatten of a stream and a table's rows, and Broadcast if every slot is to have all those.
	LooksUp, Broadcast bool
	// Layout describes what the step keeps as bytes, of which Beam's coders say nothing.
	Layout Layout
	// UseEngine is set if the step can use what Weir's runner offers beyond Beam.
	UseEngine func(Engine)
	// Alarms is set if a runner that calls UseEngine must give the step both kinds.
	Alarms *Alarms
}

// Outlet is a guard, and the places among its DoFn's outputs where its results go as they are: without
// and with their origin. A place may be [NoOutput].
type Outlet struct {
	Guard         *guard.Guard
	Values, Pairs int
}

// NoOutput is the place of results that a DoFn does not emit as they are.
const NoOutput = -1

// stepWith returns the parts of a DoFn with these outlets.
func stepWith(config *guard.StepConfig, outlets ...Outlet) Step {
	return Step{Config: config, Guard: outlets[0].Guard, Outlets: outlets}
}

// usualOutlet is that of a guard whose results go to [ValuesOutput] and [PairsOutput].
func usualOutlet(g *guard.Guard) Outlet { return Outlet{g, ValuesOutput, PairsOutput} }

// Overrule is [guard.Guard.Overrule] for all the step's guards.
func (s Step) Overrule(err error) {
	for _, outlet := range s.Outlets {
		outlet.Guard.Overrule(err)
	}
}

// shells finds the DoFn in each type that was registered. It is written only during package initialisation.
var shells = map[reflect.Type]func(shell any) DoFn{}

// StepOf returns the step that one of Beam's DoFns runs, if that is the composer's.
func StepOf(doFn any) (Step, bool) {
	unwrap, ok := shells[reflect.TypeOf(doFn)]
	if !ok {
		return Step{}, false
	}
	return unwrap(doFn).parts(), true
}

func (fn *Host) parts() Step {
	if fn.Rest != nil {
		return stepWith(&fn.Config, outletOf(&fn.lane.guard, &fn.Config), fn.Rest.outlet(fn))
	}
	step := stepWith(&fn.Config, outletOf(&fn.lane.guard, &fn.Config))
	step.Direct = fn.direct()
	return step
}

// FailureEmitter stands for func(weir.Failure), a type that this package cannot name.
type FailureEmitter struct {
	Type reflect.Type
	// Call gives a failure to an emitter of that type.
	Call func(emitter any, f failure.Record)
	// TimedType and CallAt are the same for func(beam.EventTime, weir.Failure).
	TimedType reflect.Type
	CallAt    func(emitter any, at beam.EventTime, f failure.Record)
}

// Register makes Shell known to Beam, with the methods of the DoFn that unwrap finds in it.
func Register[Shell any](failures FailureEmitter, unwrap func(*Shell) DoFn) {
	beam.RegisterType(reflect.TypeFor[Shell]())
	shells[reflect.TypeFor[*Shell]()] = func(shell any) DoFn { return unwrap(shell.(*Shell)) }
	reflectx.RegisterStructWrapper(reflect.TypeFor[Shell](), func(shell any) map[string]reflectx.Func {
		return unwrap(shell.(*Shell)).methods(failures)
	})
}

// These are the places of a step's outputs. Only a step that tracks an origin has the last.
const (
	ValuesOutput = iota
	FailuresOutput
	PairsOutput
)

// OutputDemand says which of a tracking step's outputs have a consumer. The chain sets
// it after the ParDo is in the graph, which works because Beam serialises a DoFn
// only when the pipeline is submitted.
type OutputDemand struct {
	Values bool
	Pairs  bool
}

// method is a DoFn method with a signature that is made at run time.
type method struct {
	name   string
	params []reflect.Type
	run    func(ctx context.Context, args []any) error
}

func (m method) Name() string { return m.name }

func (m method) Type() reflect.Type { return methodType(m.params...) }

func (m method) Call(args []any) []any { return []any{m.run(args[0].(context.Context), args[1:])} }

// Run is Call without the slice, for Weir's runner.
func (m method) Run(args []any) error { return m.run(args[0].(context.Context), args[1:]) }

// methodSet has a DoFn's methods by their names.
type methodSet map[string]reflectx.Func

func (m methodSet) add(name string, params []reflect.Type, run func(context.Context, []any) error) {
	m[name] = method{name, params, run}
}

// methodType returns the type of a method that takes a context and params, and returns an error.
func methodType(params ...reflect.Type) reflect.Type {
	return reflect.FuncOf(append([]reflect.Type{reflectx.Context}, params...), []reflect.Type{reflectx.Error}, false)
}
