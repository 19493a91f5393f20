//go:build linux && !revised

package main

// account is the state of the workload accounts. The build tag revised gives it another field.
type account struct {
	Owner           string
	Total, Payments int64
}
