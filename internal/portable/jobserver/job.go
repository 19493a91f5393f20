package jobserver

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"time"

	jobpb "github.com/apache/beam/sdks/v2/go/pkg/beam/model/jobmanagement_v1"

	"github.com/weirstream/weir/internal/app/launch"
	"github.com/weirstream/weir/internal/app/process"
	"github.com/weirstream/weir/internal/model/metric"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/portable/artifact"
	"github.com/weirstream/weir/internal/portable/fnapi"
	"github.com/weirstream/weir/internal/portable/panics"
	"github.com/weirstream/weir/internal/status/monitor"
)

// job is one submission.
type job struct {
	config *Config
	// The two ids differ so that Python does not follow a running job on the streams that it opens before Run, which time out.
	id, preparation string
	name            string
	request         *jobpb.PrepareJobRequest
	options         options

	plan         *plan.Plan
	environments fnapi.Environments
	artifacts    *artifact.Store
	expiry       *time.Timer

	history *history
	monitor *monitor.Monitor
	started time.Time
	stop    context.CancelFunc
	drains  chan process.DrainRequest
	// ended is closed once the job is in its last state.
	ended chan struct{}

	mu sync.Mutex
	// final has the metrics of all slots, once the job has finished.
	final metric.Set
}

// newJob checks all that can be checked before a job runs.
func newJob(cfg *Config, request *jobpb.PrepareJobRequest) (_ *job, err error) {
	defer func() {
		if r := recover(); r != nil { // One client's pipeline must not end the others' jobs.
			err = fmt.Errorf("the pipeline is malformed: %v", r)
		}
	}()
	j := &job{
		config: cfg, id: "job-" + strings.ToLower(rand.Text()[:12]), preparation: rand.Text(), request: request,
		artifacts: artifact.NewStore(cfg.Staging), history: newHistory(), monitor: monitor.New(cfg.HTTP != ""),
		drains: make(chan process.DrainRequest), ended: make(chan struct{}),
	}
	if j.options, err = readOptions(request.GetPipelineOptions(), cfg.Defaults); err != nil {
		return nil, err
	}
	j.name = cmp.Or(j.options.jobName, request.GetJobName())
	if j.options.ApplicationID == "" {
		j.options.ApplicationID, j.options.Temporary = "weir-"+j.id, true
	}
	j.options.Logger = slog.New(&messenger{history: j.history, server: cfg.Log.With("job", j.id).Handler()})
	if j.options.Options, err = j.options.Complete(); err != nil {
		return nil, err
	}
	if !j.options.Temporary && j.options.Embedded() {
		j.options.Logger.Warn("the application runs on an embedded broker, which keeps nothing after the job and shares it with no other server; name bootstrapServers for that",
			"application", j.options.ApplicationID)
	}
	if j.plan, err = plan.BuildPortable(request.GetPipeline()); err != nil {
		return nil, err
	}
	j.environments, err = fnapi.CheckEnvironments(j.plan, cfg.AllowProcess)
	return j, err
}

// run fails the job if it panics, and leaves the server's other jobs alone.
func (j *job) run(ctx context.Context) {
	defer close(j.ended)
	defer j.stop()
	err := panics.Catch("running "+j.id, func() { j.runToEnd(ctx) })
	if err == nil {
		return
	}
	panics.Report(j.config.Log, err)
	panics.Log(j.config.Log, "cleaning up after "+j.id, func() {
		j.monitor.End(false, err, time.Now())
		j.removeArtifacts()
	})
	j.history.say(slog.LevelError, "weir: "+err.Error())
	j.history.enter(jobpb.JobState_FAILED)
}

// runToEnd enters the last state only when all that the job held is free again.
func (j *job) runToEnd(ctx context.Context) {
	log := j.config.Log.With("job", j.id)
	log.Info("job started", "name", j.name, "application", j.options.ApplicationID)
	outcome, err := j.execute(ctx)
	j.removeArtifacts()
	if outcome.Finished { // Otherwise the outcome lacks the slots that did not stop in time.
		j.mu.Lock()
		j.final = outcome.Metrics
		j.mu.Unlock()
	}

	switch {
	case err != nil:
		log.Warn("job failed", "cause", err)
		j.history.say(slog.LevelError, "weir: "+err.Error())
		j.history.enter(jobpb.JobState_FAILED)
	case outcome.Drained:
		log.Info("job drained")
		j.history.enter(jobpb.JobState_DRAINING) // The request may have come another way.
		j.history.enter(jobpb.JobState_DRAINED)
	case outcome.Finished:
		log.Info("job done")
		j.history.enter(jobpb.JobState_DONE)
	default:
		log.Info("job cancelled")
		j.history.enter(jobpb.JobState_CANCELLED)
	}
}

func (j *job) execute(ctx context.Context) (process.Outcome, error) {
	harness, err := fnapi.Start(fnapi.Config{
		Environments: j.environments, Options: j.request.GetPipelineOptions(), Artifacts: j.artifacts,
		Log: j.options.Logger, Workers: j.options.workers, Timeouts: j.config.Timeouts,
	})
	if err != nil {
		return process.Outcome{}, err
	}
	defer harness.Close()
	j.history.enter(jobpb.JobState_RUNNING)
	return launch.Run(ctx, process.Job{Plan: j.plan, Harness: harness, Monitor: j.monitor, Drains: j.drains}, j.options.Options)
}

func (j *job) cancel() {
	j.history.enter(jobpb.JobState_CANCELLING)
	j.stop()
}

func (j *job) removeArtifacts() {
	if err := j.artifacts.Remove(); err != nil {
		j.config.Log.Warn("a job's artifacts stay on disk", "job", j.id, "cause", err)
	}
}

func (j *job) metrics() metric.Set {
	j.mu.Lock()
	defer j.mu.Unlock()
	if len(j.final) > 0 {
		return j.final
	}
	return j.monitor.Metrics()
}
