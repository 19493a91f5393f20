//go:build !linux

package main

import "os/exec"

// endWithDriver can do nothing here. The example's proxy goes with the driver, and Weir gives up on brokers that it cannot reach.
func endWithDriver(*exec.Cmd) {}
