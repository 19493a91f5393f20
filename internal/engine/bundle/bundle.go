// Package bundle is the boundary between the engine and the SDK that runs a
// fused stage. Everything that crosses it is in Beam's standard encodings.
package bundle

import (
	"context"
	"errors"
	"time"

	"github.com/weirstream/weir/internal/kafka/spec"
	"github.com/weirstream/weir/internal/model/metric"
	"github.com/weirstream/weir/internal/model/window"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire"
)

// Harness runs user code.
type Harness interface {
	// Open prepares a stage for one slot.
	Open(*plan.Stage) (Processor, error)
}

// Processor runs the bundles of one stage, one at a time.
type Processor interface {
	// Process runs a bundle to its end. It calls the bundle's functions on the
	// caller's goroutine. After an error only Close may be called.
	Process(context.Context, *Bundle) (Result, error)
	// Drain outputs the accumulators that lifted combiners have kept from bundle to bundle.
	Drain(ctx context.Context, output func(i int, elem []byte) error) error
	// Close tears the stage's DoFns down.
	Close(context.Context) error
}

// Bundle is a batch of work for a stage.
type Bundle struct {
	// Data holds Count windowed elements, back to back.
	Data  []byte
	Count int
	// Timers fire in the stage's first step, in order. A bundle has elements or timers, not both.
	Timers []Timer
	// Early is set if a drain fires them ahead of the clock, and Draining from that drain's start on.
	Early, Draining bool

	// Output takes an element of the stage's i-th output. It copies what it keeps.
	Output func(i int, elem []byte) error
	// Write, if not nil, may be called in its place for an output that the plan marks in ToSinks, with a record of at most MostWritten bytes.
	Write func(i int, r *spec.Record) error
	State State
	// Cells is nil unless the first step has state or timers.
	Cells Cells
	// MoveAlarm is set with Cells. It copies what it keeps.
	MoveAlarm func(AlarmMove)
	// SideVersion changes when a side input does, for as long as the Processor lives.
	SideVersion uint64
	// Watermark is the furthest that the watermark of any later operator can be when an output reaches it.
	Watermark window.Time
	// InputWatermark is that of the stage's input, and Now the processing time.
	InputWatermark, Now window.Time
	// TableLoaded is set unless the stage looks rows up, and must keep its elements until it has had those.
	TableLoaded bool

	// Overdue, if not nil, is asked before each element or timer. A processor that can end a bundle
	// early does so once it says true, which it never does at first, and reports how many are Left.
	Overdue func() bool
	// Enough, if not nil, is asked after each output of a splittable DoFn whether it
	// should stop and hand back the rest of its work. Such a bundle has one element.
	Enough func() bool
	// TimeLimit, if not zero, is when such a DoFn should stop anyway.
	TimeLimit time.Duration
	// Try is for a stage with a plan.Outage.
	Try Try

	// Watcher and Trail may be nil, and only the processors of a Namer serve them. Remade is for the watcher's calls.
	Watcher Watcher
	Trail   *wire.Trail
	Remade  bool
}

// MostWritten bounds what Bundle.Write takes. A larger record must be encoded, and then meets the limits on elements and on memory.
const MostWritten = 128 << 10

// Timer is a timer of one family, or a change to it.
type Timer struct {
	Family string
	Data   []byte
}

// AlarmMove changes the one timer in event time that a composer's step has for an encoded key of the global window.
type AlarmMove struct {
	Key []byte
	// From and To are when it was to fire and when it will, or NoAlarm.
	From, To window.Time
}

// NoAlarm is the time of an alarm that is not set.
const NoAlarm = window.MaxTime

// Cell names a bag of user state. All its fields but ID are encoded.
type Cell struct {
	ID          string
	Key, Window []byte
	// Entry is nil for a value or a bag. It is the key in a map or set, and the sort key in an ordered list.
	Entry []byte
}

// Cells is a step's user state.
type Cells interface {
	Read(Cell) (Pages, error)
	Append(c Cell, data []byte) error
	Clear(Cell) error
	// Value is Read for a cell that holds one value, and has no Entry. The result must not be changed.
	Value(Cell) ([]byte, error)
	// SetValue is Clear and then, unless the value is empty, Append.
	SetValue(c Cell, value []byte) error
	// Appends counts those since the cell was last cleared. It shows a cell whose values take no bytes.
	Appends(Cell) (int64, error)
	// Entries serves the names of a cell's entries, one a page. It leaves out a name that takes no bytes.
	Entries(Cell) (Pages, error)
	// ReadRange and ClearRange take the entries from lo up to, not including, hi,
	// whose names have their length. If lo is nil they take all.
	ReadRange(c Cell, lo, hi []byte) (Pages, error)
	ClearRange(c Cell, lo, hi []byte) error
}

// Pages returns encoded values a batch at a time, and nil after the last.
type Pages func() ([]byte, error)

// State serves what a bundle reads besides its input. Windows and keys are encoded.
type State interface {
	// Iterable serves the values behind a token of a state-backed iterable.
	Iterable(token []byte) (Pages, error)
	// Side serves a side input in one window: the values of a key, or, if key is nil, all elements.
	Side(id string, window, key []byte) (Pages, error)
	// SideKeys serves the keys that a side input has in one window.
	SideKeys(id string, window []byte) (Pages, error)
}

// Result is what a finished bundle leaves besides its output.
type Result struct {
	// Left counts the elements or timers at the bundle's end that were not begun.
	Left int
	// Tried is for a stage with a plan.Outage.
	Tried Tried

	Residuals []Residual
	// Interrupted is set if the runner, not the DoFn, chose to stop.
	Interrupted bool
	// Timers are those that were set or cleared.
	Timers []Timer
	// Finalize, if not nil, must be called once the bundle's effects are committed.
	Finalize func() error
	Metrics  metric.Set
	// Elements counts those of the stage's tapped collections.
	Elements map[string]int64
}

// Residual is the part of a restriction that is still to do.
type Residual struct {
	Element []byte
	// Delay is how long the DoFn asked to rest.
	Delay time.Duration
	// Watermark is the DoFn's estimate for the residual's output, or window.MinTime if it has none.
	Watermark window.Time
}

// Error is a failure of user code.
type Error struct {
	Step string
	// Fused is set if the SDK has not said which step of the stage failed. Step is then the first.
	Fused   bool
	Message string

	// Element names the one that the step has failed at, if that is known, and Call is that call of a plain DoFn.
	Element string
	Call    *Call
	// Skippable is set once the element is kept for an operator.
	Skippable bool
}

func (e *Error) Error() string {
	if e.Fused {
		return "step \"" + e.Step + "\", or one fused with it, failed: " + e.Message
	}
	text := "step \"" + e.Step + "\" failed: " + e.Message
	if e.Element != "" {
		text += "\nit failed at " + e.Element
	}
	if e.Skippable {
		text += "; to go on without that, run `weir app skip`"
	}
	return text
}

// ErrLost reports a harness that has died or hangs. The work since the last commit can be done again on a new one.
var ErrLost = errors.New("the SDK harness is lost")
