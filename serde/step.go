package serde

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/internal/compose"
	"github.com/weirstream/weir/internal/compose/failure"
	"github.com/weirstream/weir/internal/compose/guard"
	"github.com/weirstream/weir/internal/compose/registry"
	"github.com/weirstream/weir/internal/schemas/codec"
	"github.com/weirstream/weir/internal/schemas/settings"
)

// waiting is how a step with a registry meets an outage. The chain's time limit does not hold for it,
// since a time-out would hide that the registry is at fault. Its requests have a limit of their own.
var waiting = []guard.Option{guard.PauseOnOutage(2, time.Second, 30*time.Second), guard.Timeout(0)}

// process is what one instance of a step does with an element.
type process[In, Out any] func(context.Context, In) (Out, error)

// starter opens the codecs of an instance. It makes no request, so it also checks a step while the pipeline is built.
type starter[In, Out any] func(*opener) (process[In, Out], error)

// starters has a starter of any types for each declaration.
var starters = registry.Table[any]{}

// config is what a worker is told of a step.
type config struct {
	Source  settings.Source
	Encodes bool   `json:",omitempty"`
	Topic   string `json:",omitempty"`
}

// instance is the struct step that all the constructors declare.
type instance[In, Out any] struct {
	Starter string
	Config  config

	opener  *opener
	process process[In, Out]
}

func declare[In, Out any](constructor string, start starter[In, Out]) func(config) weir.Step[In, Out] {
	declared := starters.Declare(constructor, start)
	if declared.Err != nil {
		declared.Err = fmt.Errorf("serde.%[1]s was called after package initialisation, so a worker in another process would not have its formats; "+
			"declare it at package level: var myFn = serde.%[1]s(...)", constructor)
	}
	configured := weir.StructFn[*instance[In, Out]]()
	return func(c config) weir.Step[In, Out] {
		step, trial := configured(&instance[In, Out]{Starter: declared.Key, Config: c}), &instance[In, Out]{Starter: declared.Key, Config: c}
		defer trial.Teardown()
		if err := cmp.Or(declared.Err, trial.Setup()); err != nil {
			compose.Erased.SetStep(&step, compose.RefusedStep(err))
		} else if trial.opener.usesRegistry {
			compose.Erased.SetStep(&step, compose.Erased.Step(step).WithDefaults(waiting...))
		}
		return step
	}
}

func (s *instance[In, Out]) Setup() error {
	start, err := starters.Lookup(s.Starter)
	if err != nil {
		return err
	}
	s.opener = &opener{config: s.Config}
	if s.opener.settings, err = s.Config.Source.Load(); err == nil {
		s.process, err = start.(starter[In, Out])(s.opener)
	}
	if err != nil {
		s.Teardown()
	}
	return err
}

func (s *instance[In, Out]) Process(ctx context.Context, in In, emit func(Out)) error {
	out, err := s.process(ctx, in)
	if err == nil {
		emit(out)
	}
	return err
}

func (s *instance[In, Out]) Teardown() {
	if s.opener != nil {
		for _, closeCodec := range s.opener.closers {
			closeCodec()
		}
		s.opener.closers = nil
	}
}

// opener keeps track of an instance's codecs.
type opener struct {
	config
	settings     *settings.Settings
	usesRegistry bool
	closers      []func()
}

// part is the codec of the key or of the value.
type part[T any] struct {
	codec.Codec[T]
	name       codec.Part
	isVerbatim bool
}

func open[T any](o *opener, format Format[T], name codec.Part) (part[T], error) {
	c, err := codec.Format[T](format).Open(codec.Use{Settings: o.settings, Part: name, Encodes: o.Encodes, ElementsChooseTopic: o.Topic == ""})
	if err != nil {
		return part[T]{}, fmt.Errorf("the format of its %s: %w", name, err)
	}
	o.closers, o.usesRegistry = append(o.closers, c.Close), o.usesRegistry || codec.Format[T](format).UsesRegistry()
	return part[T]{c, name, codec.Format[T](format).IsVerbatim()}, nil
}

func openBoth[K, V any](o *opener, key Format[K], value Format[V], lacksFunction bool) (keys part[K], values part[V], err error) {
	if lacksFunction {
		return keys, values, errors.New("its function is nil")
	}
	if keys, err = open(o, key, codec.Key); err == nil {
		values, err = open(o, value, codec.Value)
	}
	return keys, values, err
}

// blame makes a codec's error a failure only if it is known to be the record's fault.
func blame(name codec.Part, err error) error {
	if err == nil {
		return nil
	}
	if fault, ok := errors.AsType[*codec.Fault](err); ok {
		return &failure.OwnError{Type: string(fault.Kind), Message: fmt.Sprintf("the %s: %v", name, err)}
	}
	return failure.CertainOutage(err)
}
