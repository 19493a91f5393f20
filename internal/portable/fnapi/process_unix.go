//go:build unix

package fnapi

import (
	"os"
	"os/exec"
	"syscall"
)

// isolate gives the command a process group, because a boot script leaves the work to its children.
func isolate(cmd *exec.Cmd) { cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} }

func killAll(p *os.Process) { _ = syscall.Kill(-p.Pid, syscall.SIGKILL) } // It fails if all have ended.
