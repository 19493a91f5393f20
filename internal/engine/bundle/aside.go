package bundle

// Try tells the first step of a stage with a plan.Outage how to treat a transient
// failure. The zero value is for elements that it has not yet seen.
type Try struct {
	// Earlier counts the calls that have already failed for each of the bundle's elements.
	Earlier int64
	// Once allows one call for each element, whatever the step's own retries.
	Once bool
	// Last makes the failure one like any other. Without it the element is set aside.
	Last bool
}

// Tried is how the calls of such a step went. An element that failed for good is neither a success nor set aside.
type Tried struct {
	Succeeded int
	// SetAside is in the order of the bundle. Only an [Overlapper] has several, or goes on after one.
	SetAside []SetAside
}

// SetAside is an element that has had a transient failure, and no effect. It is not among those that are Left.
type SetAside struct {
	// Index is its place in the bundle.
	Index int
	// Attempts counts the calls for the element, those of Try.Earlier included.
	Attempts int64
	// Cause is the last error's message.
	Cause string
	// Passed is set if a later element of the bundle has succeeded, and Overtaken if one has done so after this failure.
	Passed, Overtaken bool
	// Certain is set if the step knows that its dependency is at fault. Such an element is set aside even at Try.Last.
	Certain bool
}
