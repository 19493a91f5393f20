package migrate

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/weirstream/weir/internal/model/schema"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire"
)

// operator is one that has stored something, and what becomes of that.
type operator struct {
	name string
	id   uint32
	was  wire.Step
	// exact is set if its descriptions are.
	exact bool
	// to is nil if its state is dropped.
	to *targetOp

	// stream is for its elements, and values for those of the bags of its groups or its side input.
	stream stream
	values *schema.Converter
	// cells has the user's states and timer families that change, by their names in the manifest.
	cells map[string]cellFate
	// tree is nil unless it is a composer's step, and its keys' state changes.
	tree *treeFate
	// dropsRows is set for a lookup and its shuffle, if the rows of its table are dropped.
	dropsRows bool
}

// fates has the operators of one manifest.
type fates struct {
	manifest wire.Manifest
	byID     map[uint32]*operator
	// byTarget has those that are kept, by their new names.
	byTarget map[string]*operator
	// refed has the target's operators whose input is read again or is gone, so that their backlogs go.
	refed map[*plan.Op]bool
}

// assessor compares manifests with the target.
type assessor struct {
	rules
	changes, losses, refusals findings
}

func newAssessor(t *Target, orders Orders) *assessor {
	return &assessor{rules: rules{orders, t, map[string]bool{}}}
}

// An operator's name is its step's, and perhaps a suffix. A side input's operators are a part of their own.
var (
	suffix    = regexp.MustCompile(` \((shuffle|broadcast|restrictions|side inputs|side input .*)\)$`)
	sideInput = regexp.MustCompile(`^(.* \(side input .*?)(, gathered|, panes)?\)$`)
	// copyNumber is what Beam appends to a name that is taken.
	copyNumber = regexp.MustCompile(`'\d+`)
)

// StepOf returns the name of the step that an operator serves.
func StepOf(operator string) string { return suffix.ReplaceAllString(operator, "") }

// partOf is the same for the operators that can only be dropped together.
func partOf(operator string) string {
	if found := sideInput.FindStringSubmatch(operator); found != nil {
		return found[1] + ")"
	}
	return StepOf(operator)
}

// shortName is the outermost scope that has no other step with state than the operator's.
func shortName(operator string, m wire.Manifest) string {
	step := StepOf(operator)
	for i, c := range step {
		if c == '/' && !slices.ContainsFunc(slices.Collect(maps.Keys(m.Steps)), func(other string) bool { return Within(other, step[:i]) && StepOf(other) != step }) {
			return step[:i]
		}
	}
	return step
}

func (a *assessor) assess(m wire.Manifest) *fates {
	f := &fates{manifest: m, byID: map[uint32]*operator{}, byTarget: map[string]*operator{}, refed: map[*plan.Op]bool{}}
	parts, taken := map[string][]*operator{}, map[*targetOp]bool{}
	for _, name := range slices.Sorted(maps.Keys(m.Steps)) {
		op := &operator{name: name, id: IDOf(name), was: m.Steps[name], to: a.successor(name, m, taken), exact: m.Exact}
		taken[op.to] = true
		op.stream = stream{windows: windowsOf(op.was.Windowing), was: schema.ParseElement(op.was.Coder)}
		f.byID[op.id], parts[partOf(name)] = op, append(parts[partOf(name)], op)
	}
	// Tables come last, since theirs depends on the fates of their lookups.
	for _, tables := range []bool{false, true} {
		for _, part := range slices.Sorted(maps.Keys(parts)) {
			if strings.Contains(parts[part][0].was.Kind, tableKind) == tables {
				a.assessPart(f, parts[part])
			}
		}
	}
	a.assessFeeders(f)
	a.checkNumbers(f)
	return f
}

// successor finds an operator in the target. A new name counts only if the old one is gone and the new one was free.
func (a *assessor) successor(name string, m wire.Manifest, given map[*targetOp]bool) *targetOp {
	if same := a.operators[name]; same != nil {
		return same
	}
	return a.operators[a.stepName(name, func(renamed string) bool {
		_, taken := m.Steps[renamed]
		return a.operators[renamed] != nil && !taken && !given[a.operators[renamed]]
	})]
}

// assessPart keeps operators that belong together, or none of them.
func (a *assessor) assessPart(f *fates, ops []*operator) {
	step := shortName(ops[0].name, f.manifest)
	var found []difference
	conflict, kept := "", 0
	for _, op := range ops {
		switch {
		case op.to != nil:
			differences, why := a.compare(f, op, step)
			found, conflict, kept = append(found, differences...), cmp.Or(conflict, why), kept+1
		case strings.HasSuffix(op.name, " (side inputs)"):
			a.loseStep(op.name, step, fmt.Sprintf("the step %q may have input that waits for side inputs, and has none now", step), "")
		default:
			conflict = cmp.Or(conflict, fmt.Sprintf("the %s %q was removed or renamed", cmp.Or(f.manifest.Steps[StepOf(op.name)].Kind, op.was.Kind), partOf(op.name)))
		}
	}
	if conflict != "" && kept > 0 {
		a.loseStep(ops[0].name, step, conflict, "")
	} else if conflict != "" {
		a.loseStep(ops[0].name, step, conflict, a.likelyRename(f.manifest, ops[0].name))
	}
	for _, op := range ops {
		switch {
		case conflict != "":
			op.to = nil
		case op.to != nil:
			f.byTarget[op.to.Name] = op
			if op.to.Name != op.name {
				a.changes.add(fmt.Sprintf("the step %q is now called %q", StepOf(op.name), StepOf(op.to.Name)), "", "")
			}
		}
	}
	if conflict == "" {
		a.record(found, step)
	}
}

func (a *assessor) loseStep(operator, step, why, rename string) {
	if a.dropsStep(operator) {
		a.losses.add(why, "", "its state is dropped")
		return
	}
	a.refusals.add(why, "", advice(step, "its state", rename))
}

// advice takes the OLD=NEW that would keep the state, or "".
func advice(name, what, rename string) string {
	text := fmt.Sprintf("to lose %s, add %s", what, flagText(dropFlag, name))
	if rename != "" {
		text += ", or if it has a new name, " + flagText(renameFlag, rename)
	}
	return text
}

// likelyRename names the new step too, if just one could be the one that is gone.
func (a *assessor) likelyRename(m wire.Manifest, gone string) string {
	old, candidates := StepOf(gone), []string(nil)
	for name, op := range a.operators {
		alike := op.Kind == m.Steps[gone].Kind || becomesMany(m.Steps[gone], op.Step)
		if _, known := m.Steps[name]; !known && alike && strings.HasSuffix(name, gone[len(old):]) {
			candidates = append(candidates, StepOf(name))
		}
	}
	if len(candidates) != 1 {
		return old + "=NEW"
	}
	scope := shortName(gone, m)
	if renamed, ok := strings.CutSuffix(candidates[0], old[len(scope):]); ok {
		return scope + "=" + renamed
	}
	return old + "=" + candidates[0]
}

// compare sets up an operator's conversions. It returns a conflict if its state cannot be kept.
func (a *assessor) compare(f *fates, op *operator, step string) (found []difference, conflict string) {
	was, now := op.was, op.to.Step
	switch {
	case strings.Contains(was.Kind, tableKind) && strings.Contains(now.Kind, tableKind):
		return nil, a.compareTable(f, op, step)
	case was.Kind != now.Kind && !becomesMany(was, now):
		return nil, fmt.Sprintf("%q was a %s and is now a %s", step, was.Kind, now.Kind)
	case was.Windowing != now.Windowing:
		return nil, fmt.Sprintf("the windowing of %q was %s and is now %s", step, was.Windowing, now.Windowing)
	}
	if was.HasOtherBags(now) {
		return nil, fmt.Sprintf("a side input of %q is now stored in another way: it has begun or ceased to be read by key, or to come in several panes", step)
	}
	c := comparer{assessor: a, op: op, step: step, exact: f.manifest.Exact}
	if conflict = c.coder(); conflict == "" {
		conflict = c.cells()
	}
	return c.found, conflict
}

// tableKind is in the kind of a table's source, before the names of its lookups.
const tableKind = " as the table of "

// compareTable lets a table go on only for lookups that have all the rows that it has read.
func (a *assessor) compareTable(f *fates, table *operator, step string) (conflict string) {
	read, lookups, _ := strings.Cut(table.was.Kind, tableKind)
	if !strings.HasPrefix(table.to.Kind, read+tableKind) {
		return fmt.Sprintf("%q was a %s and is now a %s", step, table.was.Kind, table.to.Kind)
	}
	for _, name := range slices.Sorted(maps.Keys(a.operators)) {
		if a.operators[name].table != table.to.Op {
			continue
		}
		if old := f.byTarget[name]; old == nil || !strings.Contains(lookups, strconv.Quote(plan.ScopeOf(old.name))) {
			return fmt.Sprintf("the lookup %q has none of the rows that %q has read, so the table must be read again, and with it any rows that fail", plan.ScopeOf(name), step)
		}
	}
	return ""
}

// checkNumbers refuses a change among steps whose names differ only by a number. Beam gives those by position, so any of them may have another's state now.
func (a *assessor) checkNumbers(f *fates) {
	const why = "differs from %q only by a number, which Beam gives by position"
	for _, name := range slices.Sorted(maps.Keys(f.manifest.Steps)) {
		if op := f.byID[IDOf(name)]; op.to == nil || op.to.Name != name {
			continue
		}
		isTwin := func(other string) bool {
			return copyNumber.ReplaceAllString(other, "") == copyNumber.ReplaceAllString(name, "")
		}
		for _, added := range slices.Sorted(maps.Keys(a.operators)) {
			if _, known := f.manifest.Steps[added]; !known && isTwin(added) {
				a.refusals.add(fmt.Sprintf("the new step %q "+why, StepOf(added), StepOf(name)), "", "put the new step in a scope with a name of its own")
			}
		}
		for _, gone := range slices.Sorted(maps.Keys(f.manifest.Steps)) {
			if a.operators[gone] == nil && isTwin(gone) {
				a.refusals.add(fmt.Sprintf("the step %q, which is gone, "+why, StepOf(gone), StepOf(name)), "",
					"put the steps that stay in scopes with names of their own, and say with "+renameFlag+" which is which")
			}
		}
	}
}
