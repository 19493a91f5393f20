package steps

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"
)

// Seconds writes a time with no more digits than it needs.
func Seconds(t beam.EventTime) string { return strconv.FormatFloat(float64(t)/1000, 'f', -1, 64) }

// SortedText writes values as "[a b]", sorted as text.
func SortedText[T any](next func(*T) bool) string {
	var texts []string
	for v := new(T); next(v); {
		texts = append(texts, fmt.Sprint(*v))
	}
	slices.Sort(texts)
	return "[" + strings.Join(texts, " ") + "]"
}

// WindowText writes an interval window as " [0,10)", and the global window as nothing.
func WindowText(w beam.Window) string {
	if interval, ok := w.(window.IntervalWindow); ok {
		return " [" + Seconds(interval.Start) + "," + Seconds(interval.End) + ")"
	}
	return ""
}
