package bundle

// Try tells the first step of a stage with a plan.Outage how to treat a transient
// failure. The zero value is for elements that it has not yet seen.
type Try struct {
	// Earlier counts the calls that have already failed for the bundle's only element.
	Earlier int64
	// Once allows one call for each element, whatever the step's own retries.
	Once bool
	// Last makes the failure one like any other. Without it the element is set aside.
	Last bool
}

// Tried is how the calls of such a step went. An element that failed for good is neither a success nor set aside.
type Tried struct {
	Succeeded int
	// SetAside, if not nil, is about the first of the elements that are Left, which was begun and has had no effect.
	SetAside *SetAside
}

// SetAside is a transient failure that has ended a bundle.
type SetAside struct {
	// Attempts counts the calls for the element, those of Try.Earlier included.
	Attempts int64
	// Cause is the last error's message.
	Cause string
}
