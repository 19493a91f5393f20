package dofn

import "reflect"

// Runner is what a [Pool] needs of a runner that keeps track of which of a bundle's inputs each call is for.
// All its methods are called on the bundle's goroutine.
type Runner interface {
	// Watched reports whether the runner is looking for an element that kills the process. Each element must then end before the next begins.
	Watched() bool
	// Input returns the input in progress.
	Input() Input
	// Return makes an input the one in progress again, for its outputs.
	Return(Input)
	// Waiting says that calls for any inputs are running, and which has done so for longest, if the pool waits for them.
	Waiting(oldest Input)
}

// Input is an element or a timer of a bundle.
type Input struct {
	Index   int
	Encoded []byte
}

// otherRunner keeps no track.
type otherRunner struct{}

func (otherRunner) Watched() bool { return false }
func (otherRunner) Input() Input  { return Input{} }
func (otherRunner) Return(Input)  {}
func (otherRunner) Waiting(Input) {}

// PoolOf returns the pool that one of Beam's DoFns is, if it is one.
func PoolOf(doFn any) (*Pool, bool) {
	unwrap, ok := shells[reflect.TypeOf(doFn)]
	if !ok {
		return nil, false
	}
	pool, ok := unwrap(doFn).(*Pool)
	return pool, ok
}

// RunBy must come before Setup.
func (fn *Pool) RunBy(r Runner) { fn.runner = r }

// Width is the most elements that the step works on at once.
func (fn *Pool) Width() int {
	b, err := blueprintOf(&fn.Config, fn.Hosted)
	if err != nil {
		return 1 // Setup reports it.
	}
	return fn.Config.Concurrency.Calls() * max(b.Batch, 1)
}
