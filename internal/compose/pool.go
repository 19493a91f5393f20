package compose

import (
	"github.com/weirstream/weir/internal/compose/dofn"
	"github.com/weirstream/weir/internal/compose/guard"
)

// isPooled reports whether the step works on several elements at once: in concurrent calls, in batches or both.
func (s Step) isPooled(config guard.StepConfig) bool {
	return config.Concurrency.Calls() > 1 || s.takesBatches()
}

// pool is [Chain.doFn] for such a step.
func (c Chain) pool(config guard.StepConfig, entry dofn.OriginEntry, step Step) (any, *dofn.OutputDemand, error) {
	fn := &dofn.Pool{Config: config, Entry: entry, Hosted: step.hosted, Paired: c.paired, Fields: step.fields}
	err := fn.Check()
	if err == nil && len(step.sides) > 0 {
		err = errNoSideInputs
	}
	return c.shells.Pool(fn), &fn.Demand, err
}
