// Package exact makes up for what Beam's own coders lose of an element: the names of
// its slices, the values that JSON cannot hold, and the times that RFC 3339 cannot.
//
// Whatever Beam's coders keep whole is written with the very same bytes. Those are
// in state, shuffle records and dead letters, and a key's bytes decide its place.
package exact
