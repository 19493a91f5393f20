package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"

	"github.com/weirstream/weir/test/faults/proxy"
)

// worker is one process of the pipeline, behind a proxy of its own.
type worker struct {
	*proxy.Proxy
	// name is that of the state directory and the log, which a restart takes over.
	name           string
	standbys       int
	cmd            *exec.Cmd
	signalledToEnd atomic.Bool
	exited         chan struct{}
}

func (j *job) stateDir(name string) string { return filepath.Join(j.dir, "state-"+name) }

func (j *job) logOf(name string) string { return filepath.Join(j.dir, "worker-"+name+".log") }

// start adds a worker under the first free name.
func (j *job) start() (*worker, error) {
	for name := 'a'; ; name++ {
		if !slices.ContainsFunc(j.workers, func(w *worker) bool { return w.name == string(name) }) {
			return j.startAs(string(name))
		}
	}
}

func (j *job) startAs(name string) (_ *worker, err error) {
	w := &worker{name: name, standbys: j.program.standbys, exited: make(chan struct{})}
	command, err := j.version.command(j.program)
	if err != nil {
		return nil, err
	}
	w.Proxy, err = proxy.Start(j.kafka.brokers)
	if err != nil {
		return nil, err
	}
	j.proxies = append(j.proxies, w.Proxy)
	output, err := os.OpenFile(j.logOf(name), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer output.Close()
	w.cmd = exec.Command(command[0], slices.Concat(command[1:], []string{
		"--weir_application_id=" + j.app, fmt.Sprint("--weir_standbys=", w.standbys),
		"--weir_bootstrap_servers=" + strings.Join(w.Addresses, ","), "--weir_state_dir=" + j.stateDir(name),
	}, j.subject.args(j))...)
	endWithDriver(w.cmd)
	w.cmd.Stdout, w.cmd.Stderr = output, output
	if _, err := w.cmd.StdinPipe(); err != nil { // The suite's own worker ends when this closes.
		return nil, err
	}
	if err := w.cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		defer close(w.exited)
		err := w.cmd.Wait()
		if !w.signalledToEnd.Load() && !j.mayDie.Load() {
			j.fail(errors.Join(fmt.Errorf("worker %s ended by itself; see %s", name, output.Name()), err))
		}
	}()
	j.workers = append(j.workers, w)
	return w, nil
}

// signal has no error: one means that the process has ended, which its goroutine reports.
func (w *worker) signal(s syscall.Signal) { _ = w.cmd.Process.Signal(s) }

func (w *worker) ended() bool {
	select {
	case <-w.exited:
		return true
	default:
		return false
	}
}

// end sends SIGKILL, SIGTERM or SIGQUIT, and checks that the worker ends as it should.
func (j *job) end(ctx context.Context, w *worker, s syscall.Signal) error {
	w.signalledToEnd.Store(true)
	w.signal(s)
	return j.reap(ctx, w, s)
}

func (j *job) reap(ctx context.Context, w *worker, s syscall.Signal) error {
	err := await(ctx, fmt.Sprintf("worker %s to end (%v)", w.name, s), stallLimit, w.ended)
	if err != nil {
		return err
	}
	j.workers = j.others(w)
	status := w.cmd.ProcessState.Sys().(syscall.WaitStatus)
	if s == syscall.SIGTERM && status.ExitStatus() != 0 || s == syscall.SIGKILL && status.Signal() != s {
		return fmt.Errorf("worker %s was %v, and ended with %v", w.name, s, w.cmd.ProcessState)
	}
	return nil
}

// endAll ends the workers together.
func (j *job) endAll(ctx context.Context, s syscall.Signal) (err error) {
	for _, w := range j.workers {
		w.signalledToEnd.Store(true)
		w.Hold(0)
		w.signal(syscall.SIGCONT)
		w.signal(s)
	}
	for _, w := range slices.Clone(j.workers) {
		err = errors.Join(err, j.reap(ctx, w, s))
	}
	return err
}
