package gosdk

import (
	"cmp"
	"path"
	"regexp"
	"runtime/debug"
	"strings"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/metrics"

	"github.com/weirstream/weir/internal/engine/bundle"
	"github.com/weirstream/weir/internal/plan"
)

// The SDK's errors have no fields to inspect, so the step is read from their text.
var (
	doFnFailed  = regexp.MustCompile(`(?s)DoFn\[UID:\d+, PID:(.*?), Name: [^\n]*\] failed:\n`)
	currentStep = regexp.MustCompile(`PTransform ID: (.*)\n`)
	copyNumber  = regexp.MustCompile(`('\d+)?( \(\w+\))?$`)
	stackStart  = regexp.MustCompile(`(?s) goroutine \d+ \[running\]:\n(.*\npanic\([^\n]*\n[^\n]*\n)?`)
)

// userError reduces an error of the SDK to the step that failed and what it said.
func (p *processor) userError(store *metrics.Store, err error) error {
	text := err.Error()
	if m := doFnFailed.FindStringSubmatchIndex(text); m != nil {
		return &bundle.Error{Step: cmp.Or(p.failedPrecombine(), text[m[2]:m[3]]), Message: strings.TrimSpace(text[m[1]:])}
	}
	// What follows the last "caused by" is the cause, without a listing of the whole stage.
	const causedBy = "\n\tcaused by:\n"
	if i := strings.LastIndex(text, causedBy); i >= 0 {
		text = text[i+len(causedBy):]
	}
	stack := ""
	if m := stackStart.FindStringIndex(text); m != nil {
		stack = ownFrames(text[m[1]:])
		text = text[:m[0]] + "\n" + stack
	}
	return &bundle.Error{Step: p.blame(store, stack), Message: strings.TrimSpace(text)}
}

// exitError describes a call of runtime.Goexit. It must be called while the goroutine's deferred functions run.
func (p *processor) exitError(store *metrics.Store) error {
	_, stack, _ := strings.Cut(string(debug.Stack()), "\nruntime.Goexit()\n")
	_, stack, _ = strings.Cut(stack, "\n")
	stack = ownFrames(stack)
	return &bundle.Error{
		Step:    p.blame(store, stack),
		Message: strings.TrimSpace("it called runtime.Goexit, as testing.T.Fatal does\n" + stack),
	}
}

// ownFrames cuts a stack where the runner called the SDK. The frames beyond are those of earlier stages.
func ownFrames(stack string) string {
	stack, _, _ = strings.Cut(stack, "github.com/weirstream/weir/internal/gosdk.")
	return stack
}

// blame finds the step behind a failure for which the SDK names none.
func (p *processor) blame(store *metrics.Store, stack string) string {
	if step := p.failedPrecombine(); step != "" {
		return step
	}
	units := unitsOf(p.plan)
	called := ""
	if p.running != nil {
		called = p.running.PID
	}
	return cmp.Or(runningStep(units, stack), called, failedStep(units), guessStep(p.stage, store, stack))
}

// guessStep goes by names. The innermost frame that belongs to a step's
// function decides. Among steps that share the function, or if no frame
// does, it is the step that was last given an element.
func guessStep(stage *plan.Stage, store *metrics.Store, stack string) string {
	current := stage.Steps[0]
	if store != nil {
		if m := currentStep.FindStringSubmatch(store.BundleState()); m != nil && m[1] != "" {
			current = m[1]
		}
	}
	frames := strings.NewReplacer("(*", "", ")", "").Replace(stack)
	best, bestAt := current, len(frames)
	for _, step := range stage.Steps {
		function := copyNumber.ReplaceAllString(path.Base(step), "")
		at := regexp.MustCompile(`(?m)(^|/)` + regexp.QuoteMeta(function) + `[.(\[]`).FindStringIndex(frames)
		if at != nil && (at[0] < bestAt || at[0] == bestAt && step == current) {
			best, bestAt = step, at[0]
		}
	}
	return best
}
