package main

import (
	"os/exec"
	"syscall"
)

// endWithDriver keeps a worker from outliving a driver that is killed. The example knows nothing of the driver.
func endWithDriver(worker *exec.Cmd) {
	worker.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
}
