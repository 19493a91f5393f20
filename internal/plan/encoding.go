package plan

// Signature says what the bytes of the elements mean, alike in every process.
func (e Encoding) Signature() string { return e.signature + " in " + e.Windowing.String() }
