package plan

import "cmp"

// Signature says what the bytes of the elements mean, alike in every process.
func (e Encoding) Signature() string {
	return cmp.Or(e.exact, e.signature) + " in " + e.Windowing.String()
}
