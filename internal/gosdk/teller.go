package gosdk

// Tells implements bundle.Teller. The SDK's own source shows its count only under a lock.
func (p *processor) Tells() bool { return p.source != nil }

// Element implements bundle.Teller.
func (p *processor) Element() int { return int(p.current.decoded) }
