package gosdk

import (
	"cmp"
	"fmt"
	"regexp"
	"runtime/debug"
	"strings"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/metrics"

	"github.com/weirstream/weir/internal/engine/bundle"
	"github.com/weirstream/weir/internal/plan"
)

// userError reduces an error of the SDK to the step that failed and what it said.
func (p *processor) userError(store *metrics.Store, err error) error {
	if step, message, ok := cutDoFnFailure(err.Error()); ok {
		return &bundle.Error{Step: cmp.Or(p.failedPrecombine(), step), Message: strings.TrimSpace(message)}
	}
	message, stack, panicked := cutPanicStack(innermostCause(err.Error()))
	if panicked {
		stack = ownFrames(stack)
		message += "\n" + stack
	}
	return &bundle.Error{Step: p.blame(store, stack), Message: strings.TrimSpace(message)}
}

// exitError describes a call of runtime.Goexit. It must be called while the goroutine's deferred functions run.
func (p *processor) exitError(store *metrics.Store) error {
	if p.current != nil && p.current.splitter.failed.Load() {
		return p.current.splitter.err // A split may come while a later step is emitting.
	}
	message := describeUnwinding(nil)
	_, stack, _ := strings.Cut(message, "\n")
	return &bundle.Error{Step: p.blame(store, stack), Message: message}
}

// describeUnwinding says why a call has not returned, with the user's frames. It must be called
// from a deferred function, with the result of recover, which is nil after runtime.Goexit.
func describeUnwinding(recovered any) string {
	message, frame := "it called runtime.Goexit, as testing.T.Fatal does", "\nruntime.Goexit("
	if recovered != nil {
		message, frame = fmt.Sprintf("panic: %v", recovered), "\npanic("
	}
	_, stack, _ := strings.Cut(string(debug.Stack()), frame)
	for range 2 { // the rest of that frame, and its file
		_, stack, _ = strings.Cut(stack, "\n")
	}
	return strings.TrimSpace(message + "\n" + ownFrames(stack))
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

// failedStep returns the first step that has returned an error, or "".
func failedStep(units []unitInfo) string {
	for _, u := range units {
		if u.failed {
			return u.step
		}
	}
	return ""
}

// guessStep goes by names. The innermost frame that belongs to a step's
// function decides. Among steps that share the function, or if no frame
// does, it is the step that was last given an element.
func guessStep(stage *plan.Stage, store *metrics.Store, stack string) string {
	current := stage.Steps[0]
	if store != nil {
		current = cmp.Or(lastStepOf(store), current)
	}
	frames := strings.NewReplacer("(*", "", ")", "").Replace(stack)
	best, bestAt := current, len(frames)
	for _, step := range stage.Steps {
		at := regexp.MustCompile(`(?m)(^|/)` + regexp.QuoteMeta(functionOf(step)) + `[.(\[]`).FindStringIndex(frames)
		if at != nil && (at[0] < bestAt || at[0] == bestAt && step == current) {
			best, bestAt = step, at[0]
		}
	}
	return best
}
