package monitor

import "github.com/weirstream/weir/internal/model/window"

// Status is a run at one moment, as the page reads it. Times are in milliseconds since the Unix epoch.
//
// Steps and failures are those of this process's slots, and counts start with the process.
// Owners and lag are the whole application's. Steps refer to each other by their index.
type Status struct {
	Application string `json:"application"`
	Phase       Phase  `json:"phase"`
	// Error is why the run has failed.
	Error string `json:"error"`
	// Progress is from 0 to 1 for a bounded job, and nil for an unbounded one.
	Progress *float64 `json:"progress"`
	Now      int64    `json:"now"`
	Started  int64    `json:"started"`

	// Steps has every step after those that feed it.
	Steps   []Step   `json:"steps"`
	Slots   []Slot   `json:"slots"`
	Sources []Source `json:"sources"`
	// Followed has the slots of other processes whose state this one keeps.
	Followed []Followed `json:"followed"`
	// History has a sample for each second of the last five minutes, oldest first.
	History []Sample `json:"history"`

	Commits int64 `json:"commits"`
	Aborts  int64 `json:"aborts"`
	// LastAbort is the cause of the last one.
	LastAbort  string `json:"last_abort"`
	StateBytes int64  `json:"state_bytes"`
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

// Step is one box of the graph.
type Step struct {
	// Name has the step's scopes before it, each followed by a slash.
	Name string `json:"name"`
	// Kind is one of "step", "stateful", "splittable", "window", "impulse", "test stream",
	// "source", "sink", "flatten", "group", "combine" and "reshuffle".
	Kind       string `json:"kind"`
	Inputs     []int  `json:"inputs"`
	SideInputs []int  `json:"side_inputs"`

	// Records counts the elements that came in or, if the step has no input, went out. Rates are for a second.
	Records     int64   `json:"records"`
	Rate        float64 `json:"rate"`
	Failures    int64   `json:"failures"`
	FailureRate float64 `json:"failure_rate"`
	LateDrops   int64   `json:"late_drops"`
	// Recent has the last few failures, newest first.
	Recent []Failure `json:"recent"`
	Trouble

	Watermark Watermark `json:"watermark"`
	// StillFor is how long an unfinished watermark has not moved, in milliseconds.
	StillFor int64 `json:"still_for"`
	// Held is nil if the watermark is final, or this process has no slot.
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
	// that says what is there, such as "partition 2 of topic orders is idle".
	Origin     int    `json:"origin"`
	OriginSlot int    `json:"origin_slot"`
	Reason     string `json:"reason"`
}

// Failure is a committed failure of a composer's step, as the user's formatters left it. Long texts are cut.
type Failure struct {
	At int64 `json:"at"`
	// Origin is nil if none was tracked.
	Origin  *string `json:"origin"`
	Input   string  `json:"input"`
	Type    string  `json:"type"`
	Message string  `json:"message"`
	Stack   string  `json:"stack"`
}

// Slot is one slot of the application. Its number is its index.
type Slot struct {
	// Owner names a process, or is empty. Local is set if that is this one.
	Owner string `json:"owner"`
	Local bool   `json:"local"`
	// State is "unowned", "restoring", "running", "paused" (its sources wait for an inbox to drain) or "finished".
	State string `json:"state"`
	// A local slot that is restoring has read Restored of ToRestore changelog offsets.
	Restored  int64 `json:"restored"`
	ToRestore int64 `json:"to_restore"`
	InboxLag  int64 `json:"inbox_lag"`
	// Watermark is the lowest of the slot's steps.
	Watermark Watermark `json:"watermark"`
	// LastCommit is 0 if none is known.
	LastCommit int64 `json:"last_commit"`
}

// Followed is a slot whose changelog the process follows.
type Followed struct {
	Slot int `json:"slot"`
	// Successor is set if the process gets the slot once it has caught up. Otherwise it is a standby.
	Successor bool `json:"successor"`
	CaughtUp  bool `json:"caught_up"`
	// Unread counts the changelog's offsets that it has still to read.
	Unread int64 `json:"unread"`
}

// Source is one partition that the application reads.
type Source struct {
	Topic     string `json:"topic"`
	Partition int32  `json:"partition"`
	Slot      int    `json:"slot"`
	Lag       int64  `json:"lag"`
}

// Sample is one point of the charts.
type Sample struct {
	At int64 `json:"at"`
	// Rate is the records a second that entered the pipeline.
	Rate float64 `json:"rate"`
	// Lag is the records that wait in sources and inboxes, or nil if Kafka has not said.
	Lag *int64 `json:"lag"`
	// CommitMillis is the mean time of the second's commits, or nil if it had none.
	CommitMillis *float64 `json:"commit_ms"`
}
