package compose

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"

	"github.com/weirstream/weir/internal/compose/dofn"
	"github.com/weirstream/weir/internal/compose/guard"
	"github.com/weirstream/weir/internal/compose/keyed"
	"github.com/weirstream/weir/internal/compose/registry"
)

// applyLater adds a step that has the option of weir.RetryLaterFn, which makes it one with state.
func (c Chain) applyLater(name string, step Step, in, out reflect.Type, options []guard.Option) (Chain, error) {
	config, err := c.configure(name, step.declaration.Key, in, options, takesLater)
	if err != nil {
		return c, err
	}
	if err := cmp.Or(c.checkLater(step, in, config.Later), checkOwnOutage(options)); err != nil {
		return c, err
	}
	config.Outage = nil // It is the chain's, and meant for other steps.
	key, s := registry.Declaration{Key: config.Later.Key}, c.scope.Scope(name)
	fn := dofn.NewStateful(keyed.Spec{Later: &keyed.Later{Delays: config.Later.Delays}}, config, key.Key, c.layout("retry later", key))
	fn.Hosted, fn.Fields, fn.Alarms = step.hosted, step.fields, dofn.Alarms{InProcessingTime: true}
	return c.keepByKey(s, fn, config, key, out, options)
}

func (c Chain) checkLater(step Step, in reflect.Type, later *guard.Later) error {
	switch keyIn := guard.Functions[later.Key].In; {
	case keyIn != in:
		return fmt.Errorf("its input is %v, but the key function of its weir.RetryLaterFn takes %v", in, keyIn)
	case guard.Given(step.defaults).Outage != nil:
		return errors.New("it waits out an outage by itself, and with weir.RetryLaterFn one that outlasts the delays would stop the job; give that option to a step of its own")
	case !step.isCall() || len(step.sides) > 0 || step.seesBundles():
		return errors.New("weir.RetryLaterFn needs a step that is one call for each element, with no side input, StartBundle or FinishBundle")
	case !c.grouped && c.windowing().Fn.Kind != window.GlobalWindows:
		return errors.New("with weir.RetryLaterFn its outputs are in the global window; assign the windows behind this step")
	}
	return nil
}

func checkOwnOutage(options []guard.Option) error {
	if guard.Given(options).Outage != nil {
		return errors.New("weir.PauseOnOutage holds up all keys, and weir.RetryLaterFn only the one that has failed; give the step one of them")
	}
	return nil
}
