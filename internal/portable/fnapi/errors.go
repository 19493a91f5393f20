package fnapi

import (
	"regexp"
	"slices"
	"strings"

	"github.com/weirstream/weir/internal/engine/bundle"
	"github.com/weirstream/weir/internal/plan"
)

// The Fn API's errors are text. These find the step in those of the Python and Go SDKs; Java names none.
// If an SDK changes its wording, the error keeps its whole text and names the stage's first step.
var (
	pythonStep = regexp.MustCompile(`\[while running '(.*)'\]`)
	goStep     = regexp.MustCompile(`(?s)DoFn\[UID:\d+, PID:(.*?), Name: [^\n]*\] failed:\n`)
)

func userError(stage *plan.Stage, text string) error {
	e := &bundle.Error{Step: stage.Steps[0], Fused: len(stage.Steps) > 1, Message: strings.TrimSpace(text)}
	if m := goStep.FindStringSubmatchIndex(text); m != nil && slices.Contains(stage.Steps, text[m[2]:m[3]]) {
		// What comes before is a listing of the whole stage.
		e.Step, e.Fused, e.Message = text[m[2]:m[3]], false, strings.TrimSpace(text[m[1]:])
	}
	for _, m := range pythonStep.FindAllStringSubmatch(text, -1) {
		if slices.Contains(stage.Steps, m[1]) {
			e.Step, e.Fused = m[1], false
		}
	}
	return e
}
