//go:build release

package release

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

// process is a running copy of the program.
type process struct {
	t              *testing.T
	name           string
	cmd            *exec.Cmd
	stdout, stderr *os.File
	// page is the address of the status page.
	page string
	// ended is closed once err is set.
	ended chan struct{}
	err   error
}

// launch starts a copy that may end by itself.
func (a *application) launch(b build, stateDir string, flags ...string) *process {
	a.t.Helper()
	p := &process{t: a.t, name: b.name, stdout: tempFile(a.t), stderr: tempFile(a.t), ended: make(chan struct{})}
	p.cmd = exec.CommandContext(a.t.Context(), b.program,
		"--input_topic", a.input, "--output_topic", a.output, "--dlq_topic", a.letters,
		"--weir_bootstrap_servers", a.broker.addr, "--weir_application_id", a.id,
		"--weir_parallelism", strconv.Itoa(a.slots), "--weir_state_dir", stateDir)
	p.cmd.Args = append(p.cmd.Args, flags...)
	p.cmd.Stdout, p.cmd.Stderr = p.stdout, p.stderr
	check(a.t, p.cmd.Start())
	go func() {
		p.err = p.cmd.Wait()
		close(p.ended)
	}()
	a.t.Cleanup(func() {
		<-p.ended
		if log := p.contents(p.stderr); log != "" {
			a.t.Logf("the log of the %s program:\n%s", p.name, log)
		}
	})
	return p
}

func (a *application) start(b build, stateDir string, flags ...string) *process {
	a.t.Helper()
	p := a.launch(b, stateDir, flags...)
	a.running = append(a.running, p)
	a.await(func() error {
		var complete bool
		if p.page, _, complete = strings.Cut(p.contents(p.stdout), "\n"); !complete {
			return fmt.Errorf("the %s program has printed no address", p.name)
		}
		return nil
	})
	return p
}

func tempFile(t *testing.T) *os.File {
	file, err := os.Create(filepath.Join(t.TempDir(), "output"))
	check(t, err)
	t.Cleanup(func() { _ = file.Close() })
	return file
}

func (p *process) contents(file *os.File) string {
	text, err := os.ReadFile(file.Name())
	check(p.t, err)
	return string(text)
}

func (p *process) requireRunning() {
	p.t.Helper()
	select {
	case <-p.ended:
		p.t.Fatalf("the %s program has ended: %v", p.name, p.err)
	default:
	}
}

// stop ends a copy as an upgrade does, and returns the lines that have the metrics of its slots.
func (a *application) stop(p *process) []string {
	a.t.Helper()
	a.running = slices.DeleteFunc(a.running, func(other *process) bool { return other == p })
	check(a.t, p.cmd.Process.Signal(syscall.SIGTERM))
	select {
	case <-p.ended:
		check(a.t, p.err)
	case <-time.After(hangLimit):
		a.t.Fatalf("the %s program does not stop", p.name)
	}
	metrics := strings.Split(strings.TrimSpace(p.contents(p.stdout)), "\n")[1:]
	slices.Sort(metrics)
	return metrics
}

// prometheus returns the value of each of Weir's series, by its name and labels.
func (p *process) prometheus() map[string]float64 {
	p.t.Helper()
	resp, err := http.Get(p.page + "/metrics")
	check(p.t, err)
	defer resp.Body.Close()
	text, err := io.ReadAll(resp.Body)
	check(p.t, err)
	series := map[string]float64{}
	for line := range strings.Lines(string(text)) {
		if cut := strings.LastIndex(line, " "); strings.HasPrefix(line, "weir_") {
			series[line[:cut]], err = strconv.ParseFloat(strings.TrimSpace(line[cut:]), 64)
			check(p.t, err)
		}
	}
	return series
}
