package guard

import (
	"context"
	"fmt"
	"reflect"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/weirstream/weir/internal/compose/failure"
)

// AllowedLateness is weir.AllowedLateness.
func AllowedLateness(d time.Duration) Option {
	return func(step *draft) error {
		if d < 0 {
			return fmt.Errorf("weir.AllowedLateness(%v) is negative; use 0 for none", d)
		}
		step.config.Lateness = &d
		return nil
	}
}

// FailUnmatched is weir.FailUnmatched.
func FailUnmatched() Option {
	return func(step *draft) error {
		step.config.FailUnmatched = true
		return nil
	}
}

// Given returns what some options set. Their errors are left to [StepConfig.Configure].
func Given(options []Option) (config StepConfig) {
	for _, option := range options {
		if option != nil {
			_ = option(&draft{config: &config, in: reflect.TypeFor[struct{}]()})
		}
	}
	return config
}

// ForKey returns the config for the calls of a step that have only a key of the type t, such as its timers.
// They share the step's limits. Their failures show the key, unless an InputFn is in force and none accepts it.
func (config StepConfig) ForKey(t reflect.Type, options []Option) StepConfig {
	var own StepConfig
	if err := own.Configure(t, options); err != nil { // The options have been accepted for the step's input.
		own.Input = failure.MaskedKey.Key
	}
	config.Input, config.Encode, config.Resume = own.Input, own.Encode, nil
	return config
}

// Passing returns the config of a part of the step that calls no code of the user's, and passes on elements of the type t.
func (config StepConfig) Passing(t reflect.Type) StepConfig {
	return StepConfig{Name: config.Name, Origin: config.Origin, Input: config.Input, Encode: config.Encode, Resume: config.Resume, Pass: &beam.EncodedType{T: t}}
}

// Fail makes a failure of an element as if the step had returned cause, which must not be transient. An error must stop the job.
func (g *Guard) Fail(ctx context.Context, origin beam.X, in beam.T, cause error, fail func(failure.Record)) error {
	_, stop := g.handle(ctx, origin, in, cause, fail)
	return stop
}

// Reject returns the failure of an element for which the step was not called. It does not count against the step's limits.
func (g *Guard) Reject(ctx context.Context, origin beam.X, in beam.T, cause error) failure.Record {
	return g.reporter.Report(ctx, origin, in, cause)
}

// HandedBack reports whether the last element has been left to the runner.
func (g *Guard) HandedBack() bool { return g.outage.handBack != nil && g.outage.handBack.Attempts > 0 }

// Masks returns those of some options that are an InputFn in force, which no later DefaultInput has ended.
func Masks(options []Option) (masks []Option) {
	type untouched struct{}
	for _, option := range options {
		step := draft{config: new(StepConfig), in: reflect.TypeFor[struct{}](), unfit: reflect.TypeFor[untouched]()}
		if option == nil || option(&step) != nil {
			continue // A step refuses it.
		}
		if step.unfit == nil {
			masks = nil
		} else if step.unfit != reflect.TypeFor[untouched]() || step.config.Input != "" {
			masks = append(masks, option)
		}
	}
	return masks
}
