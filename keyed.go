package weir

import (
	"cmp"
	"context"
	"fmt"
	"reflect"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/weirstream/weir/internal/compose"
	"github.com/weirstream/weir/internal/compose/dofn"
	"github.com/weirstream/weir/internal/compose/hosted"
	"github.com/weirstream/weir/internal/compose/keyed"
	"github.com/weirstream/weir/internal/compose/registry"
	"github.com/weirstream/weir/internal/compose/typecheck"
)

// KeyedFn declares S, a pointer to a struct, as a kind of step that has state for each key. It
// returns the function that makes a step from a configured S, as [StructFn] does:
//
//	type Limit struct {
//		Most  int64
//		Spent weir.ValueState[int64]
//	}
//
//	var limit = weir.KeyedFn[*Limit](func(p Payment) string { return p.Card })
//
//	weir.Apply(payments, "Limit", limit(&Limit{Most: 1000, Spent: weir.ValueState[int64]{TTL: time.Hour}}))
//
// Exported fields of the types [ValueState], [ListState], [MapState], [EventTimers] and [ClockTimers] serve the key of
// the call in progress. State is stored under its field's name. A struct with timers needs the method
//
//	OnTimer(ctx context.Context, key K, name string, emit func(Out)) error
//
// A call that fails leaves the state and the timers as they were, except that a timer which has fired is gone.
// Outputs have the origin of their element, or of the one that set their timer, and are in the global window.
// A [Failure] in OnTimer has that origin too, and the key as its input.
//
// S may have Setup and Teardown, but no other lifecycle method and no side input.
func KeyedFn[S interface {
	Process(ctx context.Context, key K, in In, emit func(Out)) error
}, In any, K comparable, Out any](key func(In) K) func(S) Step[In, Out] {
	type withTimers interface {
		OnTimer(ctx context.Context, key K, name string, emit func(Out)) error
	}
	t := reflect.TypeFor[S]()
	logic := compose.OwnLogic{Key: declareKey("KeyedFn", key), Out: reflect.TypeFor[Out]()}
	logic.Process = declareKeyed(t, func(ctx context.Context, step S, call keyed.Call, in In, emit func(Out)) error {
		return step.Process(ctx, call.Key.(K), in, emit)
	})
	hasOnTimer := t.Implements(reflect.TypeFor[withTimers]())
	if hasOnTimer {
		logic.OnTimer = declareKeyed(t, func(ctx context.Context, step withTimers, call keyed.Call, key K, emit func(Out)) error {
			if err := step.OnTimer(ctx, key, call.Session.Timer, emit); err != nil {
				return fmt.Errorf("timer %q: %w", call.Session.Timer, err)
			}
			return nil
		})
	}
	if logic.Process.Err == nil {
		logic.Cells, logic.Process.Err = declareCells(t, hasOnTimer, reflect.TypeFor[withTimers]())
	}
	return func(config S) Step[In, Out] {
		d, logic := logic.Process, logic
		if d.Err == nil {
			logic.Clocks, d.Err = checkCells(reflect.ValueOf(config))
		}
		return Step[In, Out]{logic.Step(compose.StructStep(d, reflect.ValueOf(config), sideTypes{}))}
	}
}

// declareKeyed declares the blueprint of one method of a keyed struct, whose pointer has the type t.
func declareKeyed[S, In, Out any](t reflect.Type, method func(context.Context, S, keyed.Call, In, func(Out)) error) registry.Declaration {
	b, err := hosted.Struct("KeyedFn", t, reflect.TypeFor[In](), reflect.TypeFor[Out](), sideTypes{}, func(s *hosted.StructInstance) func(context.Context, beam.T) error {
		step, access, emit := s.Step().(S), new(keyed.Access), func(out Out) { s.Add(out) }
		for _, field := range cellsOf(t) {
			cellAt(reflect.ValueOf(step), field).bind(access, field.Name)
		}
		return func(ctx context.Context, in beam.T) error {
			call := keyed.CallOf(ctx)
			if err := access.Begin(ctx, call.Session); err != nil {
				return err
			}
			defer access.End()
			return method(ctx, step, call, in.(In), emit)
		}
	})
	for _, name := range []string{hosted.StartBundleMethod, hosted.FinishBundleMethod} {
		if _, has := t.MethodByName(name); has {
			err = fmt.Errorf("%v has a %s, which a keyed step does not get; keep what must last in its state, and use a timer", t, name)
		}
	}
	return declareHosted("KeyedFn", b, err)
}

// cellsOf returns the fields that are state or timers in the struct that a pointer of the type t points to.
func cellsOf(t reflect.Type) (fields []reflect.StructField) {
	for field := range t.Elem().Fields() {
		// A user's struct that embeds one has its methods too, but is in another package.
		if field.Type.PkgPath() == reflect.TypeFor[EventTimers]().PkgPath() && reflect.PointerTo(field.Type).Implements(reflect.TypeFor[cell]()) {
			fields = append(fields, field)
		}
	}
	return fields
}

// checkStateless refuses state and timers in a struct step that has no key.
func checkStateless(t reflect.Type) error {
	if len(cellsOf(t)) > 0 {
		return fmt.Errorf("%v has state or timers, which need a key; declare it with weir.KeyedFn", t)
	}
	return nil
}

func cellAt(step reflect.Value, field reflect.StructField) cell {
	return step.Elem().FieldByIndex(field.Index).Addr().Interface().(cell)
}

// declareCells registers the types in a keyed struct's state, and describes that.
func declareCells(t reflect.Type, hasOnTimer bool, withTimers reflect.Type) (dofn.Layout, error) {
	layout, timers := dofn.Layout{}, map[reflect.Type]bool{}
	for _, field := range cellsOf(t) {
		if !field.IsExported() {
			return nil, fmt.Errorf("%v.%s is state or timers; export it", t.Elem(), field.Name)
		}
		part, _ := cellAt(reflect.New(t.Elem()), field).describe()
		registerTypes(part.Types...)
		switch {
		case len(part.Types) > 0:
			layout[field.Name] = part
		case timers[field.Type]:
			return nil, fmt.Errorf("%v has several %v; one has any number of timers, by their names", t.Elem(), field.Type)
		default:
			timers[field.Type] = true
		}
	}
	if _, named := t.MethodByName("OnTimer"); !hasOnTimer && (named || len(timers) > 0) {
		return nil, fmt.Errorf("%v needs a method OnTimer that is a %v", t, withTimers.Method(0).Type)
	}
	return layout, nil
}

// checkCells waits until the pipeline is built, when the program has registered its coders. It returns the clocks that the struct uses.
func checkCells(config reflect.Value) (clocks dofn.Alarms, err error) {
	for _, field := range cellsOf(config.Type()) {
		if config.IsNil() {
			break // The struct step says so.
		}
		part, ttl := cellAt(config, field).describe()
		clocks.InEventTime = clocks.InEventTime || ttl > 0 || field.Type == reflect.TypeFor[EventTimers]()
		clocks.InProcessingTime = clocks.InProcessingTime || field.Type == reflect.TypeFor[ClockTimers]()
		if ttl < 0 {
			err = cmp.Or(err, fmt.Errorf("the TTL of its state %s is negative; use 0 for none", field.Name))
		}
		for _, t := range part.Types {
			if unfit := typecheck.Element(t); unfit != nil {
				err = cmp.Or(err, fmt.Errorf("in its state %s, the type %w", field.Name, unfit))
			}
		}
	}
	return clocks, err
}
