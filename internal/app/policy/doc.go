// Package policy has the decisions of a process: what a slot does next, how much it
// fetches at a time, and what follows a failure.
//
// Each is a function of its arguments. The package reads no clock and does no I/O,
// so every case is a row in a table test. Package process gathers the facts, and acts.
package policy
