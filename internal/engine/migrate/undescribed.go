package migrate

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/weirstream/weir/internal/model/schema"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/state"
	"github.com/weirstream/weir/internal/wire"
)

// Sampler is the part of a state.View that gives the first entries of a range.
type Sampler interface {
	Scan(lo, hi []byte, limit int) []state.Entry
	Peek(key []byte) []byte
}

// sampledGroups is how many of each grouping's are checked.
const sampledGroups = 256

// CheckUndescribed looks for changes that a manifest of the first release cannot show: those within the values of
// a CoGroupByKey or of a weir.KV, those of unexported fields, and whether a side input is read by key. It refuses
// the target if a sample of a slot's entries does not have the form that it needs.
func (t *Target) CheckUndescribed(stored wire.Manifest, from Sampler) error {
	for _, name := range slices.Sorted(maps.Keys(stored.Steps)) {
		if why := undescribedChange(stored, name, t.operators[name], from); why != "" {
			return refuse("%s: %s", why, describeFirst)
		}
	}
	return nil
}

const describeFirst = "start the earlier pipeline once with this release of Weir first"

// checkUndescribed is CheckUndescribed for the operators that a migration keeps, since that too stores a new manifest.
func (a *assessor) checkUndescribed(f *fates, e *entries) error {
	from := &storeSampler{entries: e}
	for _, name := range slices.Sorted(maps.Keys(f.byTarget)) {
		if why := undescribedChange(f.manifest, f.byTarget[name].name, f.byTarget[name].to, from); why != "" {
			a.refusals.add(why, "", describeFirst)
		}
	}
	return from.err
}

// undescribedChange returns "" if it finds none in the entries of the stored operator of that name.
func undescribedChange(stored wire.Manifest, name string, now *targetOp, from Sampler) string {
	if now != nil && now.view != nil && stored.Steps[name].Bags == "" && isReadOtherwise(IDOf(name), now.view, from) {
		return fmt.Sprintf("a side input of %q was read by key or is now, but not both, and the release that stored it has not recorded which", StepOf(name))
	}
	if stored.Exact || now == nil || !now.IsGrouping() || now.Coder != stored.Steps[name].Coder {
		return ""
	}
	values := schema.ParseElement(now.Exact[wire.CoderCell])
	if now.keyed && values.Kind == schema.Pair {
		values = values.Parts[1]
	}
	if values.Kind != schema.Union && values.Kind != schema.Tuple && values.Kind != schema.Row {
		return ""
	}
	if err := verifyGroups(IDOf(name), values, from); err != nil {
		return fmt.Sprintf("the values of the step %q do not have this pipeline's type (%v), and the release that stored them has not recorded theirs", name, err)
	}
	return ""
}

// isReadOtherwise goes by one bag of a side input, since all have a key or none has.
func isReadOtherwise(operator uint32, now *plan.View, from Sampler) bool {
	bags := wire.SpaceSide.Timeline(operator)
	return slices.ContainsFunc(from.Scan(bags.Start(), bags.End(), 1), func(e state.Entry) bool {
		key, err := wire.ParseSideKey(e.Key)
		return err == nil && !key.IsShare() && key.HasKey != now.PerKey()
	})
}

// verifyGroups passes over what is damaged, which the grouping reports itself.
func verifyGroups(operator uint32, values *schema.Type, from Sampler) error {
	groups := wire.SpaceGroup.Timeline(operator)
	for _, e := range from.Scan(groups.Start(), groups.End(), sampledGroups) {
		bag, err := wire.ParseGroupValues(e.Value)
		if err != nil {
			continue
		}
		page := bag.Tail
		if len(bag.Runs) > 0 {
			page = from.Peek(wire.ChunkKey{Run: bag.Runs[0].ID}.Append(nil))
		}
		for len(page) > 0 {
			value, rest, err := values.Cut(page)
			if err != nil || len(value) == 0 {
				break
			}
			if _, err := values.Verify(value); err != nil {
				return err
			}
			page = rest
		}
	}
	return nil
}

// storeSampler is the Sampler of a migration's store. It keeps its first error.
type storeSampler struct {
	entries *entries
	err     error
}

func (s *storeSampler) Scan(lo, hi []byte, limit int) (found []state.Entry) {
	err := s.entries.Scan(lo, hi, func(key, value []byte) bool {
		found = append(found, state.Entry{Key: slices.Clone(key), Value: slices.Clone(value)})
		return len(found) < limit
	})
	s.err = cmp.Or(s.err, err)
	return found
}

func (s *storeSampler) Peek(key []byte) []byte {
	value, err := s.entries.get(key)
	s.err = cmp.Or(s.err, err)
	return value
}
