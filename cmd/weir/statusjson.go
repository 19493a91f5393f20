package main

import (
	"time"

	"github.com/weirstream/weir/internal/app/admin"
	"github.com/weirstream/weir/internal/wire"
)

// statusReport is a public contract. What is not known is null, and a list never is.
type statusReport struct {
	ID         string          `json:"application_id"`
	State      admin.State     `json:"state"`
	Drain      bool            `json:"drain_requested"`
	Missing    []string        `json:"missing_topics"`
	InboxLag   *int64          `json:"inbox_lag"`
	SourceLag  *int64          `json:"source_lag"`
	Processes  []processReport `json:"processes"`
	Slots      []slotReport    `json:"slots"`
	Sources    []sourceReport  `json:"sources"`
	Watermarks []stepReport    `json:"watermarks"`

	// Troubles may lack the part of the slots in TroublesUnknownIn.
	Troubles          []troubleReport `json:"troubles"`
	TroublesUnknownIn []int           `json:"troubles_unknown_in_slots"`

	// UnlistedSources has the topics whose partitions Sources lacks.
	UnlistedSources []string `json:"unlisted_sources"`
	// LongCalls lacks those of the processes that are not heard.
	LongCalls   []callReport   `json:"long_calls"`
	LastFailure *failureReport `json:"last_failure"`

	setByHand []string
	// deaf is why no process can be heard.
	deaf error
}

type processReport struct {
	Host     string `json:"host"`
	PID      int    `json:"pid"`
	Address  string `json:"address"`
	ClientID string `json:"client_id"`
	Slots    []int  `json:"slots"`
	Spare    bool   `json:"spare"`
	// Follows is null unless the process is heard.
	Heard   bool  `json:"heard"`
	Follows []int `json:"follows"`

	name      string
	migration *wire.Migration
}

type slotReport struct {
	Slot         int          `json:"slot"`
	Owner        *ownerReport `json:"owner"`
	Finished     bool         `json:"finished"`
	Paused       bool         `json:"paused"`
	Outage       bool         `json:"outage"`
	LastCommit   *time.Time   `json:"last_commit"`
	Inbox        *lagReport   `json:"inbox"`
	Watermarks   []stepReport `json:"watermarks"`
	OmittedSteps int          `json:"omitted_steps"`

	// unheard is set if neither its owner's news nor a commit shows that it runs.
	restoring, unheard bool
}

type ownerReport struct {
	Host string `json:"host"`
	PID  int    `json:"pid"`

	name string
}

type lagReport struct {
	Position int64 `json:"position"`
	End      int64 `json:"end"`
	Records  int64 `json:"lag"`
}

type sourceReport struct {
	Topic     string `json:"topic"`
	Partition int32  `json:"partition"`
	Slot      int    `json:"slot"`
	Position  *int64 `json:"position"`
	End       int64  `json:"end"`
	Records   *int64 `json:"lag"`
}

type stepReport struct {
	Step     string `json:"step"`
	Slot     int    `json:"slot"`
	Input    string `json:"input"`
	Output   string `json:"output"`
	InputMs  int64  `json:"input_ms"`
	OutputMs int64  `json:"output_ms"`
	Idle     bool   `json:"idle"`
}

func newStatusReport(id string, s admin.Status) statusReport {
	r := statusReport{
		ID: id, State: s.State, Drain: s.DrainRequested, Missing: append([]string{}, s.Missing...),
		Processes: []processReport{}, Slots: []slotReport{}, Sources: []sourceReport{}, Watermarks: []stepReport{},
		UnlistedSources: append([]string{}, s.Unlisted...), LongCalls: []callReport{}, setByHand: s.SetByHand,
	}
	r.Troubles, r.TroublesUnknownIn = troublesOf(s)
	for _, p := range s.Processes {
		spare := len(p.Slots) == 0 && s.State == admin.Running
		r.Processes = append(r.Processes, processReport{
			Host: p.Host, PID: p.PID, Address: p.Address, ClientID: p.ClientID, Slots: append([]int{}, p.Slots...), Spare: spare, name: p.String(),
		})
	}
	// A partial sum could pass for an application that has caught up.
	var inboxLag, sourceLag int64
	inboxesKnown, sourcesKnown := len(s.Slots) > 0, len(s.Unlisted) == 0
	for i, slot := range s.Slots {
		r.Slots = append(r.Slots, newSlotReport(i, slot))
		if slot.Inbox == nil {
			inboxesKnown = false
		} else {
			inboxLag += slot.Inbox.Records
		}
	}
	for _, source := range s.Sources {
		listed := sourceReport{Topic: source.Topic, Partition: source.Partition, Slot: source.Slot, End: source.End}
		if source.Known {
			listed.Position, listed.Records = &source.Position, &source.Records
		}
		r.Sources, sourceLag, sourcesKnown = append(r.Sources, listed), sourceLag+source.Records, sourcesKnown && source.Known
	}
	if inboxesKnown {
		r.InboxLag = &inboxLag
	}
	// An application that has committed nothing may read topics of which Kafka does not know.
	if sourcesKnown && (inboxesKnown || len(s.Sources) > 0) {
		r.SourceLag = &sourceLag
	}
	for _, w := range s.Watermarks() {
		r.Watermarks = append(r.Watermarks, newStepReport(w.StepMarks, w.Slot))
	}
	return r
}

func newSlotReport(index int, slot admin.Slot) slotReport {
	r := slotReport{
		Slot: index, Finished: slot.Report.Finished, Paused: slot.Report.Paused, Outage: slot.Report.Outage, Inbox: (*lagReport)(slot.Inbox),
		Watermarks: []stepReport{}, OmittedSteps: slot.Report.Omitted,
	}
	if p := slot.Owner; p != nil {
		r.Owner = &ownerReport{p.Host, p.PID, p.String()}
	}
	if slot.Report.Time != 0 {
		r.LastCommit = new(time.UnixMilli(int64(slot.Report.Time)).UTC())
	}
	for _, step := range slot.Report.Steps {
		r.Watermarks = append(r.Watermarks, newStepReport(step, index))
	}
	return r
}

func newStepReport(step wire.StepMarks, slot int) stepReport {
	return stepReport{step.Name, slot, step.In.String(), step.Out.String(), int64(step.In), int64(step.Out), step.Idle}
}
