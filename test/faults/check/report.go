package check

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Tally is the verdict on one output.
type Tally struct {
	Output   string
	Expected int
	// Lost counts the records that an expected key lacks, and Duplicated those beyond its number.
	Lost, Duplicated int
	// Wrong counts the records with another value than expected, or with a key that should not exist.
	Wrong    int
	examples []string
}

// Report has a tally for each output.
type Report []Tally

func compare(output string, want map[string]Want, got map[string][]string) Tally {
	t := Tally{Output: output}
	for _, key := range slices.Sorted(maps.Keys(want)) {
		t.Expected += want[key].Times
		for range want[key].Times - len(got[key]) {
			t.Lost++
			t.note(t.Lost, "lost %q: %q", key, want[key].Value)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(got)) {
		expected, wanted := want[key]
		for i, value := range got[key] {
			if wanted && i >= expected.Times {
				t.Duplicated++
				t.note(t.Duplicated, "duplicated %q: %q", key, got[key])
			}
			if !wanted || value != expected.Value {
				t.Wrong++
				t.note(t.Wrong, "wrong %q: %q, want %q", key, value, expected.Value)
			}
		}
	}
	return t
}

func (t *Tally) note(ordinal int, format string, args ...any) {
	if ordinal <= 2 {
		t.examples = append(t.examples, fmt.Sprintf(format, args...))
	}
}

// Passed reports whether every output is exactly as expected. An output with nothing to expect shows nothing, and fails.
func (r Report) Passed() bool {
	return len(r) > 0 && !slices.ContainsFunc(r, func(t Tally) bool { return t.Expected == 0 || t.Lost+t.Duplicated+t.Wrong > 0 })
}

// Duplicated is the count over all outputs.
func (r Report) Duplicated() (n int) {
	for _, t := range r {
		n += t.Duplicated
	}
	return n
}

// Wrong is the count over all outputs.
func (r Report) Wrong() (n int) {
	for _, t := range r {
		n += t.Wrong
	}
	return n
}

func (r Report) String() string {
	const row = "%-10s %9v %6v %11v %6v\n"
	var table, examples strings.Builder
	fmt.Fprintf(&table, row, "output", "expected", "lost", "duplicated", "wrong")
	for _, t := range r {
		fmt.Fprintf(&table, row, t.Output, t.Expected, t.Lost, t.Duplicated, t.Wrong)
		for _, example := range t.examples {
			fmt.Fprintf(&examples, "  %s: %s\n", t.Output, example)
		}
	}
	return table.String() + examples.String()
}
