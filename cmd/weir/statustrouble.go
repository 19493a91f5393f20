package main

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/weirstream/weir/internal/app/admin"
	"github.com/weirstream/weir/internal/status/terminal"
)

type troubleReport struct {
	Step        string `json:"step"`
	PausedIn    []int  `json:"paused_in_slots"`
	SetAside    int64  `json:"set_aside"`
	Retries     int64  `json:"retries"`
	Timeouts    int64  `json:"timeouts"`
	Pauses      int64  `json:"pauses"`
	Convictions int64  `json:"convictions"`
	Skipped     int64  `json:"skipped"`
}

// troublesOf also returns the slots whose troubles are not all known.
func troublesOf(s admin.Status) (all []troubleReport, unknownIn []int) {
	all, unknownIn = []troubleReport{}, []int{}
	for _, t := range s.Troubles() {
		all = append(all, troubleReport{t.Name, append([]int{}, t.PausedIn...), t.SetAside, t.Retries, t.Timeouts, t.Pauses, t.Convictions, t.Skipped})
	}
	for i, slot := range s.Slots {
		if slot.Report.Troubles == nil || slot.Report.OmittedTroubles > 0 {
			unknownIn = append(unknownIn, i)
		}
	}
	return all, unknownIn
}

// outages has a line for each step that is paused.
func (r statusReport) outages() (text string) {
	for _, t := range r.Troubles {
		if len(t.PausedIn) > 0 && r.State != admin.Stopped {
			text += fmt.Sprintf("Step %s is paused for an outage in %d of %s.\n", terminal.Escape(t.Step), len(t.PausedIn), plural(int64(len(r.Slots)), "slot"))
		}
	}
	return text
}

func (r statusReport) troubleTable() string {
	header := []string{"STEP", "RETRIES", "TIME-OUTS", "PAUSES", "SET ASIDE", "CONVICTIONS", "SKIPPED", "PAUSED IN SLOTS"}
	text := page(r.Troubles, []int{1, 2, 3, 4, 5, 6}, header, func(t troubleReport) []string {
		row := []string{t.Step}
		for _, count := range []int64{t.Retries, t.Timeouts, t.Pauses, t.SetAside, t.Convictions, t.Skipped} {
			row = append(row, terminal.Count(count))
		}
		return append(row, orDash(slotList(t.PausedIn)))
	})
	if unknown := len(r.TroublesUnknownIn); unknown > 0 {
		text += fmt.Sprintf("Retries, time-outs, pauses, convictions and skips are not all known for %d of %s.\n", unknown, plural(int64(len(r.Slots)), "slot"))
	}
	return text
}

func slotList(slots []int) string {
	texts := make([]string, len(slots))
	for i, slot := range slots {
		texts[i] = strconv.Itoa(slot)
	}
	return strings.Join(texts, " ")
}
