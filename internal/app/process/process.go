package process

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/app/admin"
	"github.com/weirstream/weir/internal/app/config"
	"github.com/weirstream/weir/internal/app/policy"
	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/internal/engine/bundle"
	"github.com/weirstream/weir/internal/kafka/spec"
	"github.com/weirstream/weir/internal/model/metric"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/state"
	"github.com/weirstream/weir/internal/status/monitor"
)

// Job is what a process runs.
type Job struct {
	Plan    *plan.Plan
	Harness bundle.Harness
	Monitor *monitor.Monitor
	// Drains may be nil.
	Drains <-chan DrainRequest
}

// Outcome is how a run ended.
type Outcome struct {
	// Finished is set if the job has reached its end. Otherwise the context stopped this process.
	Finished bool
	// Drained is set if it has finished in a drain.
	Drained bool
	// Worked is set if a slot of this process sent anything, as each does when it
	// finishes. Commits would not tell: a finished slot may yet read the others' last words.
	Worked bool
	// Metrics are those of the whole job if it has finished, and otherwise those of this process's slots.
	Metrics metric.Set
}

// process holds what outlasts a session, and wires each session's parts together.
type process struct {
	job  Job
	opts config.Options
	log  *slog.Logger
	disk *state.Disk

	clients clients
	// client asks about topics, groups and offsets. It neither fetches nor produces.
	client  *kgo.Client
	lookups *lookups
	topics  admin.Topics
	users   userTopics
	members *membership
	follows *follows
	// mayRelay and mixed are those of engine.Config.
	mayRelay func(inherited bool) bool
	mixed    func() bool
	// trimmer is for the inboxes, and orders for the resume topic.
	trimmer, orders *trimmer
	deaths          *deathWatch
	watchers        watchers

	losses  losses
	commits atomic.Int64
	worked  atomic.Bool
	// ordersRead is the last committed position in the resume topic.
	ordersRead atomic.Int64
	// migrations is what the slots' manifests count.
	migrations atomic.Int64
	drained    atomic.Bool
	// stopped has the metrics of the slots that the process had when it was stopped.
	stopped metric.Set
}

// Run takes part in an application until its job finishes or fails, or until ctx
// ends, upon which it commits what it has and leaves the group. The options must be complete.
func Run(ctx context.Context, job Job, opts config.Options, cluster spec.Cluster, disk *state.Disk) (Outcome, error) {
	p := newProcess(job, opts, cluster, disk)
	var metrics metric.Set
	var err error
	if p.client, err = p.clients.connect(ctx); err == nil {
		defer p.client.Close()
		p.startWatching(ctx)
		defer p.stopWatching()
		metrics, err = p.deploy(ctx)
		job.Monitor.End(metrics != nil, err, time.Now())
	} else {
		err = ignoreIfEnded(ctx, err)
	}
	if metrics == nil {
		return Outcome{Worked: p.worked.Load(), Metrics: p.stopped}, err
	}
	return Outcome{Finished: true, Drained: p.drained.Load(), Worked: p.worked.Load(), Metrics: metrics}, err
}

func newProcess(job Job, opts config.Options, cluster spec.Cluster, disk *state.Disk) *process {
	clients := clients{cluster: cluster, applicationID: opts.ApplicationID, fetchGap: policy.FetchGap(opts.CommitGap)}
	return &process{job: job, opts: opts, log: opts.Logger, disk: disk, clients: clients, stopped: metric.Set{}}
}

// shareAmong prepares the memory and the connections for slots, which the function counts.
func (p *process) shareAmong(slots func() int) {
	p.clients = p.clients.withMemory(newMemory(policy.Memory(p.opts.MemoryBudget), p.job.Plan, slots, p.log))
	p.lookups = newLookups(p.client, slots)
}

// takePart joins the group, runs the slots that it is given, and leaves. It returns the job's metrics if that has finished.
func (p *process) takePart(ctx context.Context) (metrics metric.Set, err error) {
	if err = p.join(p.job.Plan.Manifest(p.topics.Slots())); err != nil {
		return nil, err
	}
	p.shareAmong(p.members.count)
	p.trimmer = newTrimmer(p.client, p.topics.Shuffle.Name, p.log)
	p.orders = newTrimmer(p.client, admin.ResumeTopic(p.opts.ApplicationID), p.log)
	p.migrations.Store(unknownMigrations)
	endChores := p.startChores(ctx)

	if p.deaths, err = p.newDeathWatch(); err == nil {
		metrics, err = p.runSessions(ctx)
		p.deaths.close()
	}
	if !p.mayGoOnAfter(err) {
		p.job.Monitor.End(metrics != nil, err, time.Now())
	}

	endChores()
	p.leave(ctx)
	if len(p.members.failed) > 0 && err == nil {
		if panicked, ok := errors.AsType[*panicError](<-p.members.failed); ok {
			err = panicked // No session was left to hear of it.
		}
	}
	return metrics, err
}

// findTopics checks the user's topics before it creates any of its own.
func (p *process) findTopics(ctx context.Context) (err error) {
	if p.users, err = inspectUserTopics(ctx, p.client, p.clients, p.job.Plan); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	p.topics, err = admin.EnsureTopics(ctx, p.client, p.opts.ApplicationID, p.opts.Parallelism, p.opts.ReplicationFactor)
	if err != nil {
		return err
	}
	return p.findResumeTopic(ctx)
}

// startChores starts the periodic work beside the slots. None is under way once end has returned.
func (p *process) startChores(ctx context.Context) (end func()) {
	ctx, cancel := context.WithCancel(ctx)
	var chores sync.WaitGroup
	start := func(name string, chore func()) { chores.Go(func() { reportPanic(name, p.members.fail, chore) }) }
	start("the housekeeping", func() { keepHouse(ctx, p.trimmer, p.orders, p.disk, p.log) })
	start("the end of a dead migration", func() { p.abortDeadMigration(ctx) })
	start("the following of slots", func() { p.keepFollowing(ctx) })
	start("the removal of moved slots", func() {
		keepRemovingUnowned(ctx, p.members, p.follows, p.disk, policy.UnownedGrace(p.opts.SessionTimeout), p.log)
	})
	start("the request of a drain", func() { keepServingDrains(ctx, p.job.Drains, p.clients) })
	if p.job.Monitor.Watched() {
		reads := p.users.reads()
		chores.Go(func() { p.logPanic("the survey of lag", func() { p.keepSurveying(ctx, reads) }) })
	}
	return func() {
		cancel()
		chores.Wait()
	}
}

// leave leaves the group, and meanwhile trims the inboxes once more.
func (p *process) leave(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), revocationGrace)
	defer cancel()
	var trimming sync.WaitGroup
	trimming.Go(func() { reportPanic("the housekeeping", p.members.fail, func() { p.trimmer.trim(ctx) }) })
	p.members.leave()
	trimming.Wait()
}

// runSession makes a committer and workers that know nothing of earlier ones, and runs them.
func (p *process) runSession(ctx context.Context, limits policy.Limits, hold time.Duration) (metric.Set, error) {
	id, slots := p.opts.ApplicationID, p.topics.Slots()
	queue := newCommitQueue(slots, p.opts.CommitGap)
	defer queue.discard()
	c := &committer{
		group: id, transactionID: id + "-" + p.disk.ID, timeout: limits.Timeout, hold: hold,
		topics: p.topics, users: p.users, members: p.members, queue: queue, log: p.log, committed: p.committed,
	}
	if err := c.connect(ctx, p.clients); err != nil {
		return nil, err
	}
	workers := &workerConfig{
		engine: engine.Config{
			Plan: p.job.Plan, Harness: p.job.Harness, Slots: slots, Log: p.log, RecordLimits: p.users.limits, Partitions: p.countPartitions,
			Budget: limits.Budget, InboxLimit: policy.InboxLimit, BundleSize: p.opts.MaxBundleSize, SplitInterval: p.opts.CommitInterval,
			Mixed: p.mixed, MayRelay: p.mayRelay, RelayInterval: policy.RelayInterval(slots, p.opts.CommitInterval),
		},
		commitInterval: p.opts.CommitInterval, clients: p.clients, lookups: p.lookups, topics: p.topics, disk: p.disk,
		finders: newFinders(p.job.Plan, id), queue: queue, deaths: p.deaths, monitor: p.job.Monitor, exited: p.members.notify,
		losses: &p.losses, worked: &p.worked, drained: &p.drained, migrations: &p.migrations,
	}
	s := &session{members: p.members, log: p.log, start: workers.start, workers: map[*lease]*worker{}, stopped: p.stopped}
	return s.run(ctx, c.run)
}

func closed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
