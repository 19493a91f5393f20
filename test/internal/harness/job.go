package harness

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/weirstream/weir/runner"
)

// Job is a pipeline with an application id and a state directory of its own, on
// a broker that lives as long as the test. Running it again is a restart.
type Job struct {
	T      *testing.T
	P      *beam.Pipeline
	S      beam.Scope
	Opts   runner.Options
	Broker *Broker
	Log    LogBuffer

	expectations []*expectation
}

// NewJob returns a job with an empty pipeline. If the test fails, it shows the runner's log.
// An embedded broker keeps its records in memory: syncing its files takes longer than most tests.
func NewJob(t *testing.T, slots int) *Job { return newJob(t, slots, newBroker(t, "")) }

// NewJobOnDisk is NewJob for a test whose records must stay out of the heap.
func NewJobOnDisk(t *testing.T, slots int) *Job { return newJob(t, slots, newBroker(t, t.TempDir())) }

func newJob(t *testing.T, slots int, broker *Broker) *Job {
	j := &Job{T: t, Broker: broker}
	j.P, j.S = beam.NewPipelineWithRoot()
	j.Opts = runner.Options{
		BootstrapServers: []string{j.Broker.Addr},
		ApplicationID:    "test-" + strings.ToLower(rand.Text()[:12]),
		Parallelism:      slots,
		StateDir:         t.TempDir(),
		Logger:           slog.New(slog.NewTextHandler(&j.Log, nil)),
	}
	t.Cleanup(func() {
		j.Broker.forget(j.Opts.ApplicationID)
		j.requireAllChecked()
		if log := j.Log.String(); t.Failed() && log != "" {
			t.Logf("the runner's log:\n%s", log)
		}
	})
	return j
}

// EachParallelism runs a test with one slot and with four.
func EachParallelism(t *testing.T, test func(t *testing.T, j *Job)) {
	for _, slots := range []int{1, 4} {
		t.Run("slots="+strconv.Itoa(slots), func(t *testing.T) { test(t, NewJob(t, slots)) })
	}
}

// NewPipeline replaces the pipeline, as a new build of the program would.
func (j *Job) NewPipeline() { j.P, j.S = beam.NewPipelineWithRoot() }

// Try runs the job until it ends or ctx does, and checks nothing.
func (j *Job) Try(ctx context.Context) (beam.PipelineResult, error) { return j.TryWith(ctx, j.Opts) }

// TryWith is Try with other options.
func (j *Job) TryWith(ctx context.Context, opts runner.Options) (beam.PipelineResult, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, HangLimit, ErrHung)
	defer cancel()
	res, err := runner.Run(ctx, j.P, opts)
	if errors.Is(context.Cause(ctx), ErrHung) {
		j.T.Errorf("the job did not end by itself: %v", err)
	}
	return res, err
}

// Run runs the job to its end, and checks its expectations.
func (j *Job) Run() beam.PipelineResult {
	j.T.Helper()
	res, err := j.Try(j.T.Context())
	if err != nil {
		j.T.Fatalf("the job failed: %v", err)
	}
	j.Check(res)
	return res
}

// Fails runs the job, and requires an error that has each of the parts. It returns the error's text.
func (j *Job) Fails(parts ...string) string {
	j.T.Helper()
	_, err := j.Try(j.T.Context())
	RequireError(j.T, err, parts...)
	return err.Error()
}

// StartCopy starts one more process of the application, with a state directory
// of its own. The function that it returns waits for that process.
func (j *Job) StartCopy(ctx context.Context) (wait func() (beam.PipelineResult, error)) {
	opts := j.Opts
	opts.StateDir = j.T.TempDir()
	var res beam.PipelineResult
	var err error
	var running sync.WaitGroup
	running.Go(func() { res, err = j.TryWith(ctx, opts) })
	j.T.Cleanup(running.Wait)
	return func() (beam.PipelineResult, error) {
		running.Wait()
		return res, err
	}
}

// RequireError requires an error that has each of the parts.
func RequireError(t *testing.T, err error, parts ...string) {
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

// Stream starts an unbounded job. The function that it returns stops the job, which must not have failed.
func (j *Job) Stream() (stop func() beam.PipelineResult) {
	ctx, cancel := context.WithCancel(j.T.Context())
	wait := j.StartCopy(ctx)
	return func() beam.PipelineResult {
		j.T.Helper()
		cancel()
		res, err := wait()
		if err != nil {
			j.T.Fatalf("the job failed: %v", err)
		}
		return res
	}
}
