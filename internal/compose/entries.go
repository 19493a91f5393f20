package compose

import (
	"cmp"
	"reflect"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/weirstream/weir/internal/compose/dofn"
	"github.com/weirstream/weir/internal/compose/failure"
	"github.com/weirstream/weir/internal/compose/guard"
	"github.com/weirstream/weir/internal/compose/keyed"
	"github.com/weirstream/weir/internal/compose/resume"
)

// A join has three entries. The elements of its two sides come in groups, and meet in its state. A pair that
// has failed goes straight to the function, since its elements have met all their other partners already.

// nameJoinEntries tells the entries of the sides apart, and returns that of the pairs. Unless both sides can be resumed, none can.
func nameJoinEntries(configs *[2]guard.StepConfig) *resume.Entry {
	left, right := configs[keyed.Left].Resume, configs[keyed.Right].Resume
	if left == nil || right == nil {
		configs[keyed.Left].Resume, configs[keyed.Right].Resume = nil, nil
		return nil
	}
	left.Masked = left.Masked || right.Masked
	right.Masked = left.Masked
	name, pair := left.Name, *left
	pair.Name, pair.Route = name+" (pair)", name+" (pair)"
	left.Name, right.Name, right.Route = name+" (left)", name+" (right)", left.Route
	return &pair
}

// enterGroups adds what brings the elements that are resumed at either side, given the configs of their key functions.
func (c Chain) enterGroups(s beam.Scope, keys [2]guard.StepConfig) (Chain, beam.PCollection, error) {
	fn, twin := &dofn.Resumer{Groups: true, Demand: dofn.OutputDemand{Pairs: true}}, c.emptyTwin(s)
	var entries []dofn.TypedEntry
	for side, config := range keys {
		fn.Configs = append(fn.Configs, config)
		fn.Configs[side].Origin = cmp.Or(config.Origin, failure.HistoryOrigin.Key)
		entries = append(entries, dofn.TypedEntry{Entry: config.Resume, In: guard.Functions[config.Step].In})
	}
	outputs, err := parDo(twin.scope, c.shells.Resumer(fn), readOrders(twin.scope, entries[0].Route, entries...), bytesType, beam.TypeDefinition{Var: beam.XType, T: bytesType})
	if err != nil {
		return c, beam.PCollection{}, err
	}
	twin.tip = twin.tip.after(keys[0].Name, beam.PCollection{}, outputs[dofn.FailuresOutput])
	return c.withFailuresOf(twin), outputs[dofn.PairsOutput], nil
}

// enterPairs gives the chain behind a join the outputs of the pairs that are resumed.
func (c Chain) enterPairs(s beam.Scope, config guard.StepConfig, entry *resume.Entry) (Chain, error) {
	twin, pair := c.emptyTwin(s), guard.Functions[config.Step]
	config.Resume, config.Outage = entry, nil
	orders := readOrders(twin.scope, entry.Route, dofn.TypedEntry{Entry: entry, In: pair.In, Other: pair.Partner})
	twin, err := twin.resumed(&dofn.Resumer{Configs: []guard.StepConfig{twin.own(config)}}, orders, pair.Out)
	return c.withTwin(twin), err
}

// enterPast gives the chain behind a dedupe the elements that are forced past it.
func (c Chain) enterPast(s beam.Scope, config guard.StepConfig, t reflect.Type) (Chain, error) {
	twin := c.emptyTwin(s)
	config.Resume.Past = config.Resume.Name + " (past)"
	twin, err := twin.resumed(&dofn.Resumer{Configs: []guard.StepConfig{twin.own(config).Passing(t)}}, readOrders(twin.scope, config.Resume.Past), t)
	return c.withTwin(twin), err
}
