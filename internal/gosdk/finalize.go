package gosdk

import (
	"context"
	"fmt"
	"runtime/debug"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/runtime/exec"
)

// newFinalizer returns the function that runs the callbacks which the next bundle registers.
//
// A plan's own Finalize works only once, and cannot tell the bundles of a
// committed epoch from later ones. But a new plan attaches a new list of callbacks
// to its units. So each bundle gets a plan that has borrowed the DoFns and does nothing else.
func (p *processor) newFinalizer(ctx context.Context) (func() error, error) {
	units := []exec.Unit{idleRoot{}}
	for _, doFn := range p.doFns {
		units = append(units, borrowed{doFn})
	}
	plan, err := exec.NewPlan("finalizer", units)
	if err != nil {
		return nil, err
	}
	finalize := func() (err error) {
		returned := false
		defer func() {
			if cause := recover(); cause != nil {
				err = fmt.Errorf("panic: %v; the bundle's later callbacks were skipped\n\n%s", cause, debug.Stack())
			} else if !returned {
				p.exit = p.exitError(nil)
			}
		}()
		err = plan.Finalize()
		returned = true
		return err
	}
	return finalize, plan.Execute(ctx, "", exec.DataContext{})
}

type borrowed struct{ *exec.ParDo }

func (borrowed) Up(context.Context) error { return nil }

type idleRoot struct{}

func (idleRoot) ID() exec.UnitID                                             { return 0 }
func (idleRoot) Up(context.Context) error                                    { return nil }
func (idleRoot) StartBundle(context.Context, string, exec.DataContext) error { return nil }
func (idleRoot) Process(context.Context) ([]*exec.Checkpoint, error)         { return nil, nil }
func (idleRoot) FinishBundle(context.Context) error                          { return nil }
func (idleRoot) Down(context.Context) error                                  { return nil }
