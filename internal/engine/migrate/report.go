package migrate

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Report says what a migration does. Each text is a sentence without its full stop.
type Report struct {
	// Kept has the steps whose state stays, and Added those that start without any.
	Kept, Added []string
	// Changes has what is converted or moved, and Losses what is dropped by order.
	Changes, Losses []string
	// Refusals has what stands in the way, each with what to do about it.
	Refusals []string
	// Unused has the orders, as flags, that count nowhere.
	Unused []string
}

// Refusal is the error of a pipeline that cannot go on from the state. Nothing has been changed.
type Refusal struct{ Reasons []string }

// mostReasons is how many an error gives. A struct of which every field has changed has hundreds.
const mostReasons = 10

func (r *Refusal) Error() string {
	reasons := r.Reasons
	if more := len(reasons) - mostReasons; more > 0 {
		reasons = append(reasons[:mostReasons:mostReasons], fmt.Sprintf("%d more, which --weir_check lists", more))
	}
	return "this pipeline cannot continue from the application's state, which is unchanged: " + strings.Join(reasons, "; ")
}

func refuse(format string, args ...any) error {
	return &Refusal{[]string{fmt.Sprintf(format, args...)}}
}

// findings gathers sentences, each once with all the steps that it is true of: one struct is often in many.
type findings struct {
	order []finding
	steps map[finding][]string
}

type finding struct{ text, advice string }

// add takes an empty step if the text names that itself.
func (f *findings) add(text, step, advice string) {
	key := finding{text, advice}
	steps, known := f.steps[key]
	if !known {
		f.order = append(f.order, key)
	}
	if step != "" && !slices.Contains(steps, strconv.Quote(step)) {
		steps = append(steps, strconv.Quote(step))
	}
	if f.steps == nil {
		f.steps = map[finding][]string{}
	}
	f.steps[key] = steps
}

func (f *findings) sentences() (all []string) {
	for _, key := range f.order {
		text := key.text
		if steps := f.steps[key]; len(steps) > 0 {
			text += ", in " + strings.Join(steps, ", ")
		}
		if key.advice != "" {
			text += ": " + key.advice
		}
		all = append(all, text)
	}
	return all
}
