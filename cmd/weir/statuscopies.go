package main

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/weirstream/weir/internal/app/admin"
	"github.com/weirstream/weir/internal/status/monitor"
	"github.com/weirstream/weir/internal/status/terminal"
	"github.com/weirstream/weir/internal/wire"
)

// This file is the part of a status that the copies have told, and that no commit could.

type callReport struct {
	Slot    int     `json:"slot"`
	Step    *string `json:"step"`
	Element *string `json:"element"`
	Seconds int64   `json:"seconds"`
}

type failureReport struct {
	Process string    `json:"process"`
	Time    time.Time `json:"time"`
	Error   string    `json:"error"`
}

// heardFor is for how long, besides two of its pauses, a copy's last words hold. It allows for clocks that differ.
const heardFor = 5 * time.Second

// hear adds what the copies have said, or why that is not known.
func (r *statusReport) hear(copies []admin.Copy, obstacle error, now time.Time) {
	r.deaf = obstacle
	for _, c := range copies {
		if c.Phase == string(monitor.Failed) {
			r.LastFailure = &failureReport{c.Name, c.At.UTC().Truncate(time.Second), c.Error}
		}
	}
	// Several copies may share a process, and so its name.
	copies = slices.DeleteFunc(slices.Clone(copies), func(c admin.Copy) bool {
		return monitor.Phase(c.Phase).Ended() || now.Sub(c.At) > heardFor+2*time.Duration(c.Next)*time.Millisecond
	})
	for i := range r.Processes {
		p := &r.Processes[i]
		at := slices.IndexFunc(copies, func(c admin.Copy) bool {
			return c.Name == p.name && slices.EqualFunc(c.Owned, p.Slots, func(o wire.OwnedSlot, slot int) bool { return o.Slot == slot })
		})
		if at < 0 {
			at = slices.IndexFunc(copies, func(c admin.Copy) bool { return c.Name == p.name })
		}
		if at >= 0 {
			r.hearOf(p, copies[at])
			copies = slices.Delete(copies, at, at+1)
			continue
		}
		for _, slot := range p.Slots {
			if obstacle == nil && slot >= 0 && slot < len(r.Slots) {
				r.Slots[slot].unheard = !r.Slots[slot].committedSince(now.Add(-heardFor))
			}
		}
	}
	slices.SortFunc(r.LongCalls, func(a, b callReport) int { return cmp.Compare(a.Slot, b.Slot) })
}

func (s slotReport) committedSince(t time.Time) bool {
	return s.LastCommit != nil && !s.LastCommit.Before(t)
}

func (r *statusReport) hearOf(p *processReport, c admin.Copy) {
	p.Heard, p.Follows, p.migration = true, []int{}, c.Migration
	for _, f := range c.Followed {
		p.Follows = append(p.Follows, f.Slot)
	}
	orNull := func(text string) *string {
		if text == "" {
			return nil
		}
		return &text
	}
	// A slot that has committed since is past what the copy has said of it.
	holds := func(slot int) bool {
		return slices.Contains(p.Slots, slot) && slot < len(r.Slots) && !r.Slots[slot].committedSince(c.At)
	}
	for _, call := range c.Calls {
		if holds(call.Slot) {
			r.LongCalls = append(r.LongCalls, callReport{call.Slot, orNull(call.Step), orNull(call.Element), call.For / 1000})
		}
	}
	for _, owned := range c.Owned {
		if holds(owned.Slot) {
			r.Slots[owned.Slot].restoring = owned.Restoring
		}
	}
}

// news has a line for each long call, migration and copy that is not heard, and one for the last failure.
func (r statusReport) news() (text string) {
	for _, call := range r.LongCalls {
		text += fmt.Sprintf("Slot %d has been in one call for %v", call.Slot, time.Duration(call.Seconds)*time.Second)
		if call.Step != nil {
			text += ", in step " + terminal.Escape(*call.Step)
		}
		if call.Element != nil {
			text += ", at " + terminal.Escape(*call.Element)
		}
		text += ".\n"
	}
	for _, p := range r.Processes {
		if m := p.migration; m != nil {
			text += escapedf("The process %s migrates the state: it is %s it, and has done %.0f%% of that.", p.name, m.Stage, 100*m.Done)
		} else if !p.Heard && r.deaf == nil {
			text += escapedf("The process %s has not been heard lately: it has died, has just started, or is of an earlier release.", p.name)
		}
	}
	if r.deaf != nil && len(r.Processes) > 0 {
		text += escapedf("Long calls and standbys are unknown: %v.", r.deaf)
	}
	if f := r.LastFailure; f != nil {
		text += escapedf("The process %s failed at %s: %s", f.Process, timeText(f.Time), f.Error)
	}
	return text
}
