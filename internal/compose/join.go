package compose

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/weirstream/weir/internal/compose/dofn"
	"github.com/weirstream/weir/internal/compose/guard"
	"github.com/weirstream/weir/internal/compose/keyed"
	"github.com/weirstream/weir/internal/compose/registry"
)

// Joiner is a weir.Joiner without its types.
type Joiner struct {
	// Keys has the key functions by side, and Pair is the function of a matching pair.
	Keys [2]registry.Declaration
	Pair registry.Declaration

	HasSpan          bool
	Earliest, Latest time.Duration
}

// Join joins two chains. It returns the pairs, and the unmatched elements of as many sides as kept says, from the left.
func Join(sides [2]Chain, name string, j Joiner, kept int, options []guard.Option) (pairs Chain, unmatched [2]Chain) {
	pairs, unmatched, err := j.join(sides, name, kept, options)
	refuseStep(name, err)
	return pairs, unmatched
}

func (j Joiner) check(sides [2]Chain, name string) error {
	if err := cmp.Or(sides[keyed.Left].checkName(name), sides[keyed.Right].checkName(name), j.Pair.Check()); err != nil {
		return err
	}
	fn := guard.Functions[j.Pair.Key]
	switch {
	case !j.HasSpan:
		return errors.New("its Joiner has no span of time, and would keep every element for ever; give it one with Within or Between")
	case j.Earliest > j.Latest:
		return fmt.Errorf("its span, from %v to %v, is empty", j.Earliest, j.Latest)
	}
	return cmp.Or(FunctionStep(j.Pair).check(fn.Out), checkSurvivesConfig(fn.In), checkSurvivesConfig(fn.Partner))
}

func (j Joiner) join(sides [2]Chain, name string, kept int, options []guard.Option) (pairs Chain, unmatched [2]Chain, err error) {
	if err := j.check(sides, name); err != nil {
		return pairs, unmatched, err
	}
	pair, s, takes := guard.Functions[j.Pair.Key], sides[keyed.Left].scope.Scope(name), takesLateness
	if kept < len(sides) {
		takes |= takesFailUnmatched
	}
	types, logic := [2]reflect.Type{pair.In, pair.Partner}, &keyed.Join{Earliest: j.Earliest, Latest: j.Latest}
	var configs [2]guard.StepConfig
	for side, c := range sides {
		if configs[side], err = c.configure(name, j.Pair.Key, types[side], options, takes); err != nil {
			return pairs, unmatched, err
		}
		logic.Lateness = max(logic.Lateness, *cmp.Or(configs[side].Lateness, new(time.Duration)))
		if side < kept {
			logic.Unmatched[side] = keyed.Kept
		} else if configs[side].FailUnmatched {
			logic.Unmatched[side] = keyed.Failed
		}
	}
	pairEntry := nameJoinEntries(&configs)
	sent, err := j.send(s, &sides, configs, options)
	if err != nil {
		return pairs, unmatched, err
	}
	left, right := sides[keyed.Left], sides[keyed.Right]
	fn := dofn.NewStateful(keyed.Spec{Join: logic}, configs[keyed.Left], j.Keys[keyed.Left].Key, left.layout("join", j.Keys[keyed.Left]))
	fn.Stores("right element", dofn.Part{Types: types[1:]})
	fn.Stores("right origin", dofn.OriginPart(right.origin))
	fn.Right, fn.Pair = new(configs[keyed.Right].Passing(pair.Partner)), pairEntry

	left.tip = left.tip.meet(right.tip)
	left.options = slices.Concat(left.options, guard.Masks(right.options), guard.Masks(left.options)) // A pair has the right element's data too.
	pairs, outputs, err := left.keep(s, fn, pair.Out, sent...)
	if err == nil && isOpen(pairEntry) {
		pairs, err = pairs.enterPairs(s, configs[keyed.Left], pairEntry)
	}
	for side := 0; side < kept && err == nil; side++ {
		sides[side].tip = pairs.tip
		receiver := &dofn.Receiver{Config: configs[side].Passing(types[side]), Encoded: true}
		receiver.Config.Resume = nil // The element has been through the join.
		unmatched[side], err = sides[side].receive(s.Scope("unmatched "+sideNames[side]), receiver, outputs[fn.UnmatchedOutput(keyed.Side(side))])
	}
	if err == nil {
		// Whichever of the chains is ended has all the step's failures.
		for _, c := range unmatched[:kept] {
			pairs.tip.stepFailures = union(pairs.tip.stepFailures, c.tip.stepFailures)
		}
	}
	return pairs, unmatched, err
}

// send adds the senders of both sides, and what brings the elements that are resumed at the join.
func (j Joiner) send(s beam.Scope, sides *[2]Chain, configs [2]guard.StepConfig, options []guard.Option) (sent []beam.PCollection, err error) {
	var keys [2]guard.StepConfig
	sent = make([]beam.PCollection, len(sides))
	for side, c := range sides {
		if keys[side], err = c.keyConfig(configs[side], j.Keys[side], options); err != nil {
			return nil, err
		}
		if sides[side], sent[side], err = c.sendSide(s.Scope(sideNames[side]), keys[side], keyed.Side(side), false); err != nil {
			return nil, err
		}
	}
	if isOpen(keys[keyed.Left].Resume) {
		var groups beam.PCollection
		sides[keyed.Left], groups, err = sides[keyed.Left].enterGroups(s, keys)
		sent = append(sent, groups)
	}
	return sent, err
}

var sideNames = [2]string{keyed.Left: "left", keyed.Right: "right"}
