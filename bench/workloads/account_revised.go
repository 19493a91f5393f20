//go:build linux && revised

package main

type account struct {
	Owner                  string
	Limit, Total, Payments int64
}
