package bundle

// Teller is a Processor that may know which element of a bundle an output comes from.
// Any other needs a bundle for each element whose outputs must be told from the rest.
type Teller interface {
	// Tells reports whether Element works for this stage.
	Tells() bool
	// Element returns, during a call of Output, how many of the bundle's elements have been processed.
	Element() int
}
