//go:build !unix

package fnapi

import (
	"os"
	"os/exec"
)

func isolate(*exec.Cmd) {}

func killAll(p *os.Process) { _ = p.Kill() } // It fails if the process has ended.
