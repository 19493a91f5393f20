package main

import (
	"fmt"

	"github.com/weirstream/weir/internal/engine/inspect"
	"github.com/weirstream/weir/internal/status/terminal"
)

// sizesReport is a public contract.
type sizesReport struct {
	ID      string     `json:"application_id"`
	Slots   int        `json:"slots"`
	Entries int64      `json:"entries"`
	Bytes   int64      `json:"bytes"`
	Steps   []stepSize `json:"steps"`
}

// stepSize has nil for what the step does not keep.
type stepSize struct {
	Step     string `json:"step"`
	Kind     string `json:"kind"`
	Keys     *int64 `json:"keys"`
	MoreKeys bool   `json:"more_keys"`
	Windows  *int64 `json:"windows"`
	Timers   *int64 `json:"timers"`
	Entries  int64  `json:"entries"`
	Bytes    int64  `json:"bytes"`
}

func newSizesReport(id string, slots int, sizes inspect.Sizes) sizesReport {
	r := sizesReport{id, slots, sizes.Total.Entries, sizes.Total.Bytes, []stepSize{}}
	for _, s := range sizes.Steps {
		step := stepSize{Step: s.Step, Kind: s.Kind, MoreKeys: s.MoreKeys, Entries: s.Entries, Bytes: s.Bytes}
		if s.Keyed && s.Grouping {
			step.Keys, step.Windows = &s.Keys, &s.Groups
		} else if s.Keyed {
			step.Keys, step.Timers = &s.Keys, &s.Timers
		}
		r.Steps = append(r.Steps, step)
	}
	return r
}

func (r sizesReport) text() string {
	if len(r.Steps) == 0 {
		return "Application " + r.ID + " has committed nothing yet.\n"
	}
	count := func(n *int64) string {
		if n == nil {
			return orDash("")
		}
		return terminal.Count(*n)
	}
	header := []string{"STEP", "KIND", "KEYS", "WINDOWS", "TIMERS", "ENTRIES", "BYTES"}
	table := page(r.Steps, []int{2, 3, 4, 5, 6}, header, func(s stepSize) []string {
		keys := count(s.Keys)
		if s.MoreKeys {
			keys = ">" + keys
		}
		return []string{s.Step, s.Kind, keys, count(s.Windows), count(s.Timers), count(&s.Entries), count(&s.Bytes)}
	})
	return fmt.Sprintf("Application %s has %s of state on %s.\n\n%s", r.ID, plural(r.Bytes, "byte"), plural(int64(r.Slots), "slot"), table)
}
