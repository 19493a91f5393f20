package steps

import (
	"fmt"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window/trigger"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/typex"
)

func init() { Declare(describeGroup, describeSum) }

// Fixed assigns fixed windows of a size.
func Fixed(s beam.Scope, size time.Duration, col beam.PCollection) beam.PCollection {
	return beam.WindowInto(s, window.NewFixedWindows(size), col)
}

// TenSeconds assigns fixed windows of ten seconds.
func TenSeconds(s beam.Scope, col beam.PCollection, opts ...beam.WindowIntoOption) beam.PCollection {
	return beam.WindowInto(s, window.NewFixedWindows(10*time.Second), col, opts...)
}

// Sessions end after ten quiet seconds.
func Sessions(s beam.Scope, col beam.PCollection, opts ...beam.WindowIntoOption) beam.PCollection {
	return beam.WindowInto(s, window.NewSessions(10*time.Second), col, opts...)
}

// Globally assigns the global window, with a trigger.
func Globally(s beam.Scope, col beam.PCollection, tr trigger.Trigger, opts ...beam.WindowIntoOption) beam.PCollection {
	return beam.WindowInto(s, window.NewGlobalWindows(), col, append(opts, beam.Trigger(tr))...)
}

// Panes groups a KV<string,int>, and describes each pane: "k [0,10) [1 2] late 2/1 last".
// The numbers are the pane's index and, unless it is early, its index among those that are not.
func Panes(s beam.Scope, pairs beam.PCollection) beam.PCollection {
	return beam.ParDo(s, describeGroup, beam.GroupByKey(s, pairs))
}

// SummedPanes is Panes with a Combine, so with a sum in the place of the list.
func SummedPanes(s beam.Scope, pairs beam.PCollection) beam.PCollection {
	return beam.ParDo(s, describeSum, beam.CombinePerKey(s, Add, pairs))
}

func describeGroup(pane beam.PaneInfo, w beam.Window, key string, values func(*int) bool) string {
	return key + WindowText(w) + " " + SortedText(values) + paneText(pane)
}

func describeSum(pane beam.PaneInfo, w beam.Window, key string, sum int) string {
	return fmt.Sprint(key, WindowText(w), " ", sum, paneText(pane))
}

func paneText(pane beam.PaneInfo) string {
	timings := map[typex.PaneTiming]string{typex.PaneEarly: "early", typex.PaneOnTime: "on-time", typex.PaneLate: "late", typex.PaneUnknown: "unknown"}
	text := fmt.Sprintf(" %s %d", timings[pane.Timing], pane.Index)
	if pane.Timing != typex.PaneEarly {
		text += fmt.Sprintf("/%d", pane.NonSpeculativeIndex)
	}
	if pane.IsFirst != (pane.Index == 0) {
		text += fmt.Sprintf(" first=%t", pane.IsFirst)
	}
	if pane.IsLast {
		text += " last"
	}
	return text
}
