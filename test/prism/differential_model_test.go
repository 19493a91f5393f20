package prism

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/mtime"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"

	"github.com/weirstream/weir/test/internal/steps"
)

// The Beam model over slices, for bounded input and the default trigger. It says
// which runner is wrong when two disagree.

// row is an element in one window. The zero window is the global one.
type row struct {
	Key, Value int
	At         beam.EventTime
	Start, End beam.EventTime
}

func (r row) inGlobalWindow() bool { return r.Start == r.End }

func (r row) lastInstant() beam.EventTime {
	if r.inGlobalWindow() {
		return mtime.EndOfGlobalWindowTime
	}
	return r.End - 1
}

// group is the same for the rows of one key and window. It is their result, but for its value.
func (r row) group() row { return row{Key: r.Key, At: r.lastInstant(), Start: r.Start, End: r.End} }

// String is the text under which a timed harness.ElementCounter counts the element.
func (r row) String() string {
	text := fmt.Sprintf("%d: %d @%s", r.Key, r.Value, steps.Seconds(r.At))
	if !r.inGlobalWindow() {
		text += " [" + steps.Seconds(r.Start) + "," + steps.Seconds(r.End) + ")"
	}
	return text
}

func millis(d time.Duration) beam.EventTime { return beam.EventTime(d.Milliseconds()) }

// assignWindows returns the row once for each of its windows. Its time must not be negative.
func assignWindows(fn window.Fn, r row) (rows []row) {
	add := func(start, end beam.EventTime) { rows = append(rows, row{r.Key, r.Value, r.At, start, end}) }
	size, period := millis(fn.Size), millis(fn.Period)
	switch fn.Kind {
	case window.GlobalWindows:
		add(0, 0)
	case window.FixedWindows:
		add(r.At/size*size, r.At/size*size+size)
	case window.SlidingWindows:
		for start := r.At / period * period; start+size > r.At; start -= period {
			add(start, start+size)
		}
	case window.Sessions:
		add(r.At, r.At+millis(fn.Gap))
	}
	return rows
}

// mergeSessions puts each row in the union of its key's overlapping windows. Windows that only touch stay apart.
func mergeSessions(rows []row) []row {
	rows = slices.SortedFunc(slices.Values(rows), func(a, b row) int {
		return cmp.Or(cmp.Compare(a.Key, b.Key), cmp.Compare(a.Start, b.Start))
	})
	for first, next := 0, 0; first < len(rows); first = next {
		start, end := rows[first].Start, rows[first].End
		for ; next < len(rows) && rows[next].Key == rows[first].Key && rows[next].Start < end; next++ {
			end = max(end, rows[next].End)
		}
		for i := first; i < next; i++ {
			rows[i].Start, rows[i].End = start, end
		}
	}
	return rows
}

func groupRows(rows []row) map[row][]int {
	groups := map[row][]int{}
	for _, r := range rows {
		groups[r.group()] = append(groups[r.group()], r.Value)
	}
	return groups
}

// reduceRows gives one row for each key and window.
func reduceRows(rows []row, reduce func(values []int) int) (out []row) {
	for r, values := range groupRows(rows) {
		r.Value = reduce(values)
		out = append(out, r)
	}
	return out
}

func digest(values []int) int {
	sum := 0
	for _, v := range values {
		sum += weight(v)
	}
	return sum % digestModulus
}

// sideValues is what a main row sees of a side input in global or fixed windows.
func sideValues(main row, side []row, byKey bool) (values []int) {
	for _, r := range side {
		mapped := r.inGlobalWindow() || r.Start <= main.lastInstant() && main.lastInstant() < r.End
		if mapped && (!byKey || r.Key == main.Key) {
			values = append(values, r.Value)
		}
	}
	return values
}
