package monitor

import (
	"github.com/weirstream/weir/internal/model/window"
	"github.com/weirstream/weir/internal/wire"
)

// Status is an application at one moment, as the page reads it. Times are in milliseconds since the Unix epoch.
// Steps refer to each other by their index.
type Status struct {
	Application string `json:"application"`
	Now         int64  `json:"now"`

	// These are of this process. Error is why its run has failed, and Waiting a sentence on why it is Starting.
	Phase   Phase  `json:"phase"`
	Error   string `json:"error"`
	Waiting string `json:"waiting"`
	// Progress is from 0 to 1 for a bounded job, and nil for an unbounded one.
	Progress   *float64 `json:"progress"`
	Started    int64    `json:"started"`
	Commits    int64    `json:"commits"`
	StateBytes *int64   `json:"state_bytes"`
	// Outage is nil while it can reach Kafka.
	Outage *Outage `json:"outage"`
	// Deaf says why it cannot hear the other processes.
	Deaf string `json:"deaf"`

	// Steps has every step after those that feed it.
	Steps   []Step   `json:"steps"`
	Slots   []Slot   `json:"slots"`
	Sources []Source `json:"sources"`
	// Unlisted has the source topics whose partitions are not known.
	Unlisted []string `json:"unlisted"`
	// LagUnknown says why the lag is not known, as a clause.
	LagUnknown string `json:"lag_unknown"`
	// Copies starts with this process.
	Copies  []Copy    `json:"copies"`
	Calls   []Call    `json:"calls"`
	Letters []Letters `json:"letters"`
	// Unheard has the slots that the rates lack, and Uncounted those that the counts may lack some of.
	Unheard   []int `json:"unheard"`
	Uncounted []int `json:"uncounted"`
	// History has a sample for each second of the last five minutes, oldest first.
	History []Sample `json:"history"`
}

// Phase is how far a run is.
type Phase string

// The phases of a run.
const (
	Starting  Phase = "starting"
	Restoring Phase = "restoring"
	// Warming is for a process whose own slots run, and which has yet to catch up with one that it follows, or to get it.
	Warming  Phase = "warming"
	Running  Phase = "running"
	Finished Phase = "finished"
	Stopped  Phase = "stopped"
	Failed   Phase = "failed"
)

// Ended reports whether the run is over.
func (p Phase) Ended() bool { return p == Finished || p == Stopped || p == Failed }

// Outage is a time in which no broker answers.
type Outage struct {
	Since int64  `json:"since"`
	Cause string `json:"cause"`
}

// Step is one box of the graph.
type Step struct {
	// Name has the step's scopes before it, each followed by a slash.
	Name string `json:"name"`
	// Kind is one of "step", "stateful", "splittable", "window", "impulse", "test stream",
	// "source", "sink", "flatten", "group", "combine" and "reshuffle".
	Kind       string `json:"kind"`
	Inputs     []int  `json:"inputs"`
	SideInputs []int  `json:"side_inputs"`

	// Its Records are the elements that came in or, if the step has no input, went out. Rates are for a second.
	wire.StepTotals
	Rate        float64 `json:"rate"`
	FailureRate float64 `json:"failure_rate"`
	// Recent has the last few failures, newest first.
	Recent []wire.Failure `json:"recent"`

	// PausedSlots counts the slots in which the step is now paused for an outage, and SetAside the elements that it will try again.
	PausedSlots int   `json:"paused_slots"`
	SetAside    int64 `json:"set_aside"`
	// LoadingSlots counts the slots that wait for the table which the step reads from the topic Table.
	LoadingSlots int    `json:"loading_slots"`
	Table        string `json:"table,omitzero"`

	Watermark Watermark `json:"watermark"`
	// Waits is set if the step's output waits for its watermark.
	Waits bool `json:"-"`
	// StillFor is how long an unfinished watermark has not moved, in milliseconds.
	StillFor int64 `json:"still_for"`
	// Moved is set if the process has seen it come to where it is. Otherwise it may have been there for much longer.
	Moved bool `json:"moved"`
	// Held is nil if the watermark is final or unknown.
	Held *Hold `json:"held"`
}

// Watermark is the lowest over some slots.
type Watermark struct {
	// State is "unknown", "none" until the first, "at", or "final".
	State string `json:"state"`
	// At has a meaning only in the state "at".
	At   int64 `json:"at"`
	Idle bool  `json:"idle"`
}

func watermarkOf(t window.Time, idle bool) Watermark {
	switch {
	case t <= window.MinTime:
		return Watermark{State: "none", Idle: idle}
	case t >= window.MaxTime:
		return Watermark{State: "final"}
	}
	return Watermark{State: "at", At: int64(t), Idle: idle}
}

// Hold says why a step's watermark is no further.
type Hold struct {
	// Input is the slowest of the step's inputs, or -1 if it has none or holds itself. Slot is where that is slowest.
	Input int `json:"input"`
	Slot  int `json:"slot"`
	// Origin and OriginSlot are where the trail of slowest inputs ends, and Reason is a clause
	// that says what is there, such as "partition 2 of topic orders has given no record yet".
	Origin     int    `json:"origin"`
	OriginSlot int    `json:"origin_slot"`
	Reason     string `json:"reason"`
}

// Slot is one slot of the application. Its number is its index.
type Slot struct {
	// Owner names a process, or is empty. Local is set if that is this one.
	Owner string    `json:"owner"`
	Local bool      `json:"local"`
	State SlotState `json:"state"`
	// Outage is set while one of its steps is paused for one.
	Outage bool `json:"outage"`
	// A slot that is restoring has read Restored of ToRestore changelog offsets.
	Restored  int64  `json:"restored"`
	ToRestore int64  `json:"to_restore"`
	InboxLag  *int64 `json:"inbox_lag"`
	// Watermark is the lowest of the slot's steps.
	Watermark Watermark `json:"watermark"`
	// LastCommit is 0 if none is known.
	LastCommit int64      `json:"last_commit"`
	Followers  []Follower `json:"followers"`
}

// SlotState is what a slot is doing.
type SlotState string

// The states of a slot.
const (
	// Unknown is for one whose owner has not been heard, and Silent for one whose owner is no longer heard.
	Unknown SlotState = "unknown"
	Silent  SlotState = "silent"
	Unowned SlotState = "unowned"
	Loading SlotState = "restoring"
	Working SlotState = "running"
	// Paused is for one whose sources wait for an inbox to drain.
	Paused SlotState = "paused"
	// Stuck is for one that is in a long call.
	Stuck SlotState = "stuck"
	Done  SlotState = "finished"
)

func (s SlotState) runs() bool { return s == Working || s == Paused || s == Stuck }

// Follower is a process that keeps the state of another's slot.
type Follower struct {
	wire.FollowedSlot
	Copy  string `json:"copy"`
	Local bool   `json:"local"`
}

// Copy is a process of the application, or one that has lately failed or gone silent.
type Copy struct {
	Name  string `json:"name"`
	Local bool   `json:"local"`
	// Phase is a Phase, "silent" or "unknown".
	Phase   string `json:"phase"`
	Error   string `json:"error"`
	HeardAt int64  `json:"heard_at"`
	// Slots counts those that it had then, and Stuck is set if one of them is in a long call.
	Stuck     bool            `json:"stuck"`
	Slots     int             `json:"slots"`
	Migration *wire.Migration `json:"migration"`
	// Aborts counts the times that its slots went back to their last commit, and LastAbort is the last cause.
	Aborts    int64  `json:"aborts"`
	LastAbort string `json:"last_abort"`
}

// Call is a long call in some process.
type Call struct {
	wire.LongCall
	Copy  string `json:"copy"`
	Local bool   `json:"local"`
	// StepIndex is -1 if the call is in none of the steps.
	StepIndex int `json:"step_index"`
}

// Source is one partition that the application reads.
type Source struct {
	Topic     string `json:"topic"`
	Partition int32  `json:"partition"`
	Slot      int    `json:"slot"`
	// Lag is nil if it is not known.
	Lag *int64 `json:"lag"`
}

// Letters is the dead letters of one topic that nobody has replayed, resumed or discarded.
type Letters struct {
	Topic string `json:"topic"`
	// Pending is nil if their number is not known, and Unknown then says why.
	Pending *int64 `json:"pending"`
	Unknown string `json:"unknown"`
	// Oldest is the time of the first, or 0, and At is when they were counted.
	Oldest int64 `json:"oldest"`
	At     int64 `json:"at"`
}

// Sample is one point of the charts.
type Sample struct {
	At int64 `json:"at"`
	// Rate is the records a second that entered the pipeline. Partial is set if it lacks some slots.
	Rate    float64 `json:"rate"`
	Partial bool    `json:"partial,omitzero"`
	// Lag is the records that waited in sources and inboxes at LagAt, or nil if that is not known.
	Lag   *int64 `json:"lag"`
	LagAt int64  `json:"lag_at,omitzero"`
	// CommitMillis is the mean time of this process's commits in the second, or nil if it had none.
	CommitMillis *float64 `json:"commit_ms"`
}
