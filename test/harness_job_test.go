package test

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/weirstream/weir/runner"
)

// hangLimit turns a hang into a failure. No passing test comes near it.
const hangLimit = 2 * time.Minute

var errHung = errors.New("the test gave up waiting")

// job is a pipeline with an application id and a state directory of its own, on
// a broker that lives as long as the test. Running it again is a restart.
type job struct {
	t      *testing.T
	p      *beam.Pipeline
	s      beam.Scope
	opts   runner.Options
	broker *broker
	log    logBuffer

	expectations []*expectation
}

func newJob(t *testing.T, slots int) *job {
	j := &job{t: t, broker: newBroker(t)}
	j.p, j.s = beam.NewPipelineWithRoot()
	j.opts = runner.Options{
		BootstrapServers: []string{j.broker.addr},
		ApplicationID:    "test-" + strings.ToLower(rand.Text()[:12]),
		Parallelism:      slots,
		StateDir:         t.TempDir(),
		Logger:           slog.New(slog.NewTextHandler(&j.log, nil)),
	}
	t.Cleanup(func() {
		j.broker.forget(j.opts.ApplicationID)
		j.requireAllChecked()
		if log := j.log.String(); t.Failed() && log != "" {
			t.Logf("the runner's log:\n%s", log)
		}
	})
	return j
}

// eachParallelism runs a test with one slot and with four.
func eachParallelism(t *testing.T, test func(t *testing.T, j *job)) {
	for _, slots := range []int{1, 4} {
		t.Run("slots="+strconv.Itoa(slots), func(t *testing.T) { test(t, newJob(t, slots)) })
	}
}

// newPipeline replaces the pipeline, as a new build of the program would.
func (j *job) newPipeline() { j.p, j.s = beam.NewPipelineWithRoot() }

// try runs the job until it ends or ctx does, and checks nothing.
func (j *job) try(ctx context.Context) (beam.PipelineResult, error) { return j.tryWith(ctx, j.opts) }

func (j *job) tryWith(ctx context.Context, opts runner.Options) (beam.PipelineResult, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, hangLimit, errHung)
	defer cancel()
	res, err := runner.Run(ctx, j.p, opts)
	if errors.Is(context.Cause(ctx), errHung) {
		j.t.Errorf("the job did not end by itself: %v", err)
	}
	return res, err
}

// run runs the job to its end, and checks its expectations.
func (j *job) run() beam.PipelineResult {
	j.t.Helper()
	res, err := j.try(j.t.Context())
	if err != nil {
		j.t.Fatalf("the job failed: %v", err)
	}
	j.check(res)
	return res
}

// fails runs the job, and requires an error that has each of the parts. It returns the error's text.
func (j *job) fails(parts ...string) string {
	j.t.Helper()
	_, err := j.try(j.t.Context())
	requireError(j.t, err, parts...)
	return err.Error()
}

// startCopy starts one more process of the application, with a state directory
// of its own. The function that it returns waits for that process.
func (j *job) startCopy(ctx context.Context) (wait func() (beam.PipelineResult, error)) {
	opts := j.opts
	opts.StateDir = j.t.TempDir()
	var res beam.PipelineResult
	var err error
	var running sync.WaitGroup
	running.Go(func() { res, err = j.tryWith(ctx, opts) })
	j.t.Cleanup(running.Wait)
	return func() (beam.PipelineResult, error) {
		running.Wait()
		return res, err
	}
}

func requireError(t *testing.T, err error, parts ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error; want one with %q", parts)
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			t.Errorf("the error lacks %q:\n%v", part, err)
		}
	}
}

// eventually waits for a condition. It may be called from a DoFn.
func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(hangLimit); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Errorf("%v for %s", errHung, what)
			return
		}
	}
}

type logBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (l *logBuffer) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(p)
}

func (l *logBuffer) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}
