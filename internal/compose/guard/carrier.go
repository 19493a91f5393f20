package guard

import "github.com/apache/beam/sdks/v2/go/pkg/beam"

// Carrier is a runner's way to refuse the outputs that it could not carry on from a step.
type Carrier interface {
	// Accept is shown all the outputs for one element, before the first is emitted. If it returns
	// nil they are all emitted next, in order. If not, none is, and the element is a failure.
	Accept(origin beam.X, outputs []beam.U) error
}

// CarryWith has c judge the step's outputs.
func (g *Guard) CarryWith(c Carrier) { g.carrier = c }

// Batches says that a call's outputs may be those of earlier elements. They would be lost with the
// call's own, so an output that cannot be encoded stops the job.
func (g *Guard) Batches() { g.batches = true }

// LimitFailures makes failures leave out the encoded elements that would take them over size bytes. It must come before Setup.
func (g *Guard) LimitFailures(size int) { g.failureSize = size }
