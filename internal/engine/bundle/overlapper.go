package bundle

// Overlapper is a Processor that may work on several elements of a bundle at once. It asks Overdue
// only when it has room for another element, and still ends all that it has begun before it returns.
type Overlapper interface {
	// Width is the most elements that it works on at once.
	Width() int
}
