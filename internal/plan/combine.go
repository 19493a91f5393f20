package plan

import (
	"errors"
	"fmt"

	pipepb "github.com/apache/beam/sdks/v2/go/pkg/beam/model/pipeline_v1"
	"google.golang.org/protobuf/proto"

	"github.com/weirstream/weir/internal/model/window"
)

// liftable reports whether a combiner may add up values before the shuffle. It
// may not if a trigger counts elements, or the output's time depends on theirs.
func (b *builder) liftable(s step) bool {
	inputs := s.inputs()
	if len(inputs) != 1 || b.portable && s.GetEnvironmentId() == "" {
		return false
	}
	_, strategy, err := b.windowing(b.components.GetPcollections()[inputs[0]].GetWindowingStrategyId())
	return err == nil && !strategy.Trigger.Counts() && strategy.Stamp == window.EndOfWindow && !strategy.Fn.Merges()
}

// goCanHash reports whether the Go SDK's harness can add up values under keys of this coder. It panics at
// any other, such as a bool's. Each value then crosses the shuffle as an accumulator of its own.
func (b *builder) goCanHash(coderID string) bool {
	switch b.components.Coders[coderID].GetSpec().GetUrn() {
	case urnBytesCoder, urnStringCoder, urnVarintCoder, urnRowCoder, urnLengthPrefixCoder:
		return true
	}
	return false
}

// addCombine plans a lifted combiner: accumulators, not values, are shuffled and stored.
func (b *builder) addCombine(s step, in, out *collection) error {
	payload := &pipepb.CombinePayload{}
	if err := proto.Unmarshal(s.GetSpec().GetPayload(), payload); err != nil {
		return fmt.Errorf("reading its payload: %w", err)
	}
	pair := b.components.Coders[b.declaredCoder(in)]
	if pair.GetSpec().GetUrn() != urnKVCoder {
		return errors.New("its input is not a collection of key-value pairs")
	}
	key, accumulator := pair.GetComponentCoderIds()[0], payload.GetAccumulatorCoderId()
	keyed := b.addCoder(urnKVCoder, key, accumulator)

	precombine := urnPrecombine
	if b.portable && payload.GetCombineFn().GetUrn() == urnGoDoFn && !b.goCanHash(key) {
		precombine = urnConvertToAccumulators
	}
	partial, err := b.phase(s, " (precombine)", precombine, "i0", in, keyed)
	if err != nil {
		return err
	}
	grouped, err := b.derive(s.name+" (groups)", b.addCoder(urnKVCoder, key, b.addCoder(urnIterableCoder, accumulator)), out)
	if err != nil {
		return err
	}
	spec := &GroupByKey{Merge: &Stage{}, Weighted: !b.portable}
	if err := b.group(s.name, partial, grouped, spec); err != nil {
		return err
	}
	compacted, err := b.derive(s.name+" (compacted)", keyed, out)
	if err != nil {
		return err
	}
	b.inlineStage(s.part(" (compact)", urnMergeAccumulators, map[string]string{"i0": grouped.id}, map[string]string{"i0": compacted.id}), grouped, compacted, spec.Merge)

	merged, err := b.phase(s, " (merge)", urnMergeAccumulators, "i0", grouped, keyed)
	if err != nil {
		return err
	}
	b.fuse(s.part(" (extract)", urnExtractOutputs, map[string]string{"i0": merged.id}, s.GetOutputs()), merged)
	return nil
}
