package plan

import (
	"regexp"

	"github.com/weirstream/weir/internal/model/window"
)

// ReplaceByGroup is the Update that drops what the same group's earlier panes gave. It is for
// elements that no longer show their group, so the engine follows them from the grouping.
const ReplaceByGroup = ReplaceWhole + 1

// paneKeys says what the elements of a collection show of the group whose pane gave them.
// Pane indexes count for each group, so only those of one group can be compared.
type paneKeys uint8

const (
	// keysHidden is for elements that may have lost or changed their key, or come from several groupings.
	keysHidden paneKeys = iota
	// keysShown is for pairs whose key is the group's.
	keysShown
	// keyFixed is for elements of the only group that their window has.
	keyFixed
)

// fixesKey matches the step with which a global Combine of the Go, Python and Java SDKs gives all
// elements one key. If an SDK renames it, the elements are followed like any others.
var fixesKey = regexp.MustCompile(`(^|/)(beam\.addFixedKeyFn('\d+)?|KeyWithVoid|Combine\.globally\([^/]*/WithKeys/AddKeys/.*)$`)

// followPanes notes, for the outputs of s, whether they come in panes and what they show of their groups.
func (b *builder) followPanes(s step) {
	in := &collection{}
	if inputs := s.inputs(); len(inputs) > 0 {
		in = b.collections[inputs[0]]
	}
	groups := s.urn() == urnGroupByKey || s.urn() == urnCombine
	keys := in.keys
	switch {
	case b.portable && IsGo(b.components.GetEnvironments()[s.GetEnvironmentId()]):
		keys = keysHidden // The Go SDK's harness gives a combiner's results no pane at all.
	case groups && in.oneKey:
		keys = keyFixed
	case groups:
		keys = keysShown
	case s.urn() == urnFlatten && len(s.GetInputs()) > 1, keys == keysShown && !s.inCombine && !keepsKeys(s.urn()):
		keys = keysHidden
	}
	for _, id := range s.outputs() {
		out := b.collections[id]
		out.inPanes, out.keys, out.oneKey = groups || in.inPanes, keys, fixesKey.MatchString(s.name)
	}
}

func keepsKeys(urn string) bool {
	switch urn {
	case urnFlatten, urnReshuffle, urnRedistribute, urnRedistributeByKey, urnMergeAccumulators, urnExtractOutputs, urnCombineGrouped:
		return true
	}
	return false
}

// updateOf says how a side input of the collection changes.
func updateOf(side *collection) Update {
	triggered := side.Windowing.Trigger.Kind != window.Default
	switch refires := side.inPanes && (triggered || side.Windowing.Lateness > 0); {
	case refires && side.keys == keysHidden:
		return ReplaceByGroup
	case refires:
		return ReplaceByPane
	case triggered:
		return ReplaceWhole
	}
	return Append
}
