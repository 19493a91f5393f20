package gosdk

// Tells implements bundle.Teller. The SDK's own source shows its count only under a lock.
func (p *processor) Tells() bool { return p.source != nil }

// Element implements bundle.Teller. What comes after an early end belongs to none of the elements that were left.
func (p *processor) Element() int { return p.calls.index }
