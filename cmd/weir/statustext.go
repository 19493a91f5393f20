package main

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/weirstream/weir/internal/app/admin"
	"github.com/weirstream/weir/internal/status/terminal"
)

func (r statusReport) text() string {
	sections := []string{r.summary()}
	if r.State != admin.NeverStarted {
		sections = append(sections, r.slotTable(), r.processTable(), r.sourceTable(), r.watermarkTable(), r.troubleTable())
	}
	return strings.Join(slices.DeleteFunc(sections, func(s string) bool { return s == "" }), "\n")
}

func (r statusReport) summary() string {
	slots := plural(int64(len(r.Slots)), "slot")
	var state string
	switch r.State {
	case admin.Incomplete:
		state = "is incomplete: it has no topic " + strings.Join(r.Missing, " and no topic ") + ". 'weir app reset' removes the rest"
	case admin.NeverStarted:
		state = "has never started: its topics, for " + slots + ", are empty"
	case admin.Rebalancing:
		state = "is rebalancing: its processes are sharing out " + slots
	case admin.Stopped:
		state = "is stopped: no process has any of its " + slots
	case admin.Finished:
		state = "has finished in all of its " + slots
	default:
		state = "is running on " + slots
	}
	text := "Application " + r.ID + " " + state + ".\n" + r.drain() + r.outages() + r.news()
	if len(r.Slots) > 0 && r.State != admin.NeverStarted {
		text += r.lag()
	}
	return text
}

func (r statusReport) lag() (text string) {
	const noOffset = "a slot has not committed yet, or the group's offsets have expired or were deleted"
	switch {
	case r.SourceLag != nil && r.InboxLag != nil:
		text = fmt.Sprintf("Lag: %s in the sources, %s in the inboxes.\n", plural(*r.SourceLag, "record"), terminal.Count(*r.InboxLag))
	case r.SourceLag != nil:
		text = fmt.Sprintf("Lag: %s in the sources. In the inboxes it is unknown: %s.\n", plural(*r.SourceLag, "record"), noOffset)
	case len(r.UnlistedSources) > 0:
		text = escapedf("The lag is unknown: %s is on another cluster, is gone, or may not be described.", "topic "+strings.Join(r.UnlistedSources, " and topic "))
	case r.InboxLag != nil:
		text = "The lag is unknown: the position in some source partitions is not committed yet, or is too far back in the state to look up.\n"
	default:
		text = "The lag is unknown: " + noOffset + ".\n"
	}
	if len(r.setByHand) > 0 {
		text += "Another tool has set the group's offsets for " + strings.Join(r.setByHand, " and ") +
			". The application ignores those, and so does this status; 'weir app seek' moves its positions.\n"
	}
	return text
}

func (r statusReport) drain() string {
	switch {
	case !r.Drain:
		return ""
	case r.State == admin.Finished:
		return "It was drained.\n"
	case r.State == admin.Stopped:
		return "It will drain at its next start.\n"
	}
	return "It is draining.\n"
}

const unknown = "unknown"

// page lays out one row for each item, and nothing if there is none.
func page[T any](items []T, right []int, header []string, row func(T) []string) string {
	if len(items) == 0 {
		return ""
	}
	table := terminal.Table{Right: right}
	table.Add(header...)
	for _, item := range items {
		table.Add(row(item)...)
	}
	return table.Page()
}

func (r statusReport) slotTable() string {
	return page(r.Slots, []int{0, 3}, []string{"SLOT", "OWNER", "STATE", "INBOX LAG", "WATERMARK", "LAST COMMIT"}, func(s slotReport) []string {
		var owner, state, watermark, committed string
		lag := unknown
		if s.Owner != nil {
			owner, state = s.Owner.name, "running"
		}
		switch {
		case s.Finished:
			state = "finished"
		case s.Owner == nil:
		case slices.ContainsFunc(r.LongCalls, func(call callReport) bool { return call.Slot == s.Slot }):
			state = "stuck"
		case s.unheard:
			state = unknown
		case s.restoring:
			state = "restoring"
		case s.Inbox == nil:
			state = "starting"
		case s.Outage:
			state = "outage"
		case s.Paused:
			state = "paused"
		}
		if s.Inbox != nil {
			lag = terminal.Count(s.Inbox.Records)
		}
		if len(s.Watermarks) > 0 {
			watermark = s.Watermarks[0].Output
		}
		if s.LastCommit != nil {
			committed = timeText(*s.LastCommit)
		}
		return []string{strconv.Itoa(s.Slot), orDash(owner), orDash(state), lag, orDash(watermark), orDash(committed)}
	})
}

func (r statusReport) processTable() string {
	header := []string{"PROCESS", "ADDRESS", "SLOTS"}
	follows := slices.ContainsFunc(r.Processes, func(p processReport) bool { return len(p.Follows) > 0 })
	if follows {
		header = append(header, "FOLLOWS")
	}
	return page(r.Processes, nil, header, func(p processReport) []string {
		slots := slotList(p.Slots)
		if p.Spare {
			slots = "spare"
		}
		row := []string{p.name, p.Address, orDash(slots)}
		if follows && !p.Heard {
			return append(row, unknown)
		} else if follows {
			return append(row, orDash(slotList(p.Follows)))
		}
		return row
	})
}

func (r statusReport) sourceTable() string {
	return page(r.Sources, []int{1, 2, 3, 4}, []string{"SOURCE", "PARTITION", "SLOT", "POSITION", "LAG", ""}, func(s sourceReport) []string {
		position, lag := unknown, unknown
		if s.Position != nil {
			position, lag = fmt.Sprint(*s.Position), terminal.Count(*s.Records)
		}
		return []string{s.Topic, fmt.Sprint(s.Partition), strconv.Itoa(s.Slot), position, lag, ""}
	})
}

func (r statusReport) watermarkTable() string {
	text := page(r.Watermarks, []int{3}, []string{"STEP", "INPUT WATERMARK", "OUTPUT WATERMARK", "LOWEST IN SLOT", ""}, func(s stepReport) []string {
		idle := ""
		if s.Idle {
			idle = "idle"
		}
		return []string{s.Step, s.Input, s.Output, strconv.Itoa(s.Slot), idle}
	})
	omitted := 0
	for _, s := range r.Slots {
		omitted = max(omitted, s.OmittedSteps)
	}
	if omitted > 0 {
		text += "Each slot reports the steps that are furthest behind in it, and left out up to " + plural(int64(omitted), "step") + ".\n"
	}
	return text
}
