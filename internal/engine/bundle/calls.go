package bundle

import (
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire"
)

// Namer is a Harness that runs user code in this process, where that code can kill it. Its processors serve Bundle.Watcher and Bundle.Trail.
type Namer interface {
	// Name says which element of a stage's input starts with these bytes, or returns "".
	Name(stage *plan.Stage, start []byte) string
	// Describe says as much as it can of the input that a slot is at, as a trail has it. It may run the user's coders.
	Describe(stage *plan.Stage, kind wire.InputKind, start []byte) string
}

// Watcher hears of each call of a step before it is made. Calls nest, since a step's outputs go to the next while it runs.
type Watcher interface {
	// Excuse comes before a bundle. If it returns a function, it hears of none of the bundle's calls, and that function follows the bundle.
	Excuse(Whole) (end func() error, err error)
	// Enter decides on a call. Leave follows if the verdict is Run and the call returns no error.
	Enter(*Call) (Verdict, error)
	Leave(*Call) error
	// Linger comes before the call in progress is abandoned at its time limit. It may wait for that to return, in case it is about to kill the process.
	Linger(returned <-chan struct{})
	// Awaits reports whether some call for this input is still to be looked at, so that it must not be split before.
	Awaits(input uint64) bool
}

// Whole is a bundle that is about to begin. Stage, Inputs and Remade are as in its calls.
type Whole struct {
	Stage  string
	Inputs []uint64
	Remade bool
	// Overlaps is set if its processor works on several elements at once, which it cannot while each call is watched.
	Overlaps bool
}

// Verdict is what becomes of a call.
type Verdict int

// The verdicts. With either of the last two the step is not called, and a composer's step gives a failure.
const (
	Run Verdict = iota
	Convict
	Skip
)

// Call is one call of a step.
type Call struct {
	Stage, Step string
	// Composer is set if the step has an output for its failures.
	Composer bool

	// Inputs has a digest of each element or timer of the bundle, and one more for the calls that belong to none. This call is for the one at Index.
	Inputs []uint64
	Index  int
	// Input is that element or timer.
	Input []byte
	// Number counts the earlier calls for the same input, and Nth those of them that were this step's. Nth is -1 if they were not counted.
	Number, Nth int
	// Loose is set if the same call may be made for another input next time, as it is for a restriction that was split.
	Loose bool
	// Remade is set if user code has made the input in this slot, and so may make it otherwise next time.
	Remade bool

	Subject
}

// Subject is the element that a call is given. Its methods are slow, and valid only until the processor goes on.
type Subject interface {
	// Value returns a digest of the element, or 0 if it has none.
	Value() uint64
	// Name says which element it is, by its topic, partition and offset or by its key if it can.
	Name() string
	// Contents returns the fields of a wire.StuckElement.
	Contents() (text string, encoded, record []byte)
}
