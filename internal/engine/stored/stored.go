// Package stored has the structures that operators keep in a slot's state: bags,
// user state, timers, sessions, holds on the watermark, and metrics.
//
// Each is built on a state.View and the keys and values of package wire, and knows
// nothing of the slot or its operators. As with the View, nothing here is safe for
// concurrent use, and the View's Err must be checked before a result is used.
package stored

// IDs gives out the numbers that tell a slot's runs, timers and holds apart. The slot stores Last.
type IDs struct{ Last uint64 }

// Next returns a number that has never been used.
func (ids *IDs) Next() uint64 {
	ids.Last++
	return ids.Last
}
