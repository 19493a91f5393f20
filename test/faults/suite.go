package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"sync"
	"time"
)

// suite is one run, with one seed and a cluster of its own.
type suite struct {
	seed uint64
	// mutants is set if the run ends by showing that the checker can fail.
	mutants bool
	dir     string
	binary  string
	only    *regexp.Regexp
	kafka   *cluster
	// faults counts those that have happened, without the mutants'.
	faults int
}

func newSuite(seed uint64, mutants bool) (s *suite, err error) {
	s = &suite{seed: seed, mutants: mutants}
	s.only, err = regexp.Compile(*only)
	if err != nil {
		return nil, err
	}
	s.binary, err = os.Executable()
	if err != nil {
		return nil, err
	}
	s.dir, err = os.MkdirTemp("", "weir-faults-")
	s.kafka = &cluster{dir: filepath.Join(s.dir, "kafka")}
	return s, err
}

// Short time-outs make a fault take seconds. A busy machine then evicts a healthy worker at times, which must do no harm either.
const (
	sessionTimeout     = 2 * time.Second
	transactionTimeout = 8 * time.Second
)

var quickWorkers = []string{"--weir_session_timeout=" + sessionTimeout.String(), "--weir_transaction_timeout=" + transactionTimeout.String()}

const quickBrokers = `
group.min.session.timeout.ms=1000
transaction.abort.timed.out.transaction.cleanup.interval.ms=500
log.cleaner.backoff.ms=200
log.retention.check.interval.ms=500
log.initial.task.delay.ms=0
broker.heartbeat.interval.ms=500
broker.session.timeout.ms=4000
`

// pipelineUnderTest says how to make a subject and its binary. Its name is also the application's.
type pipelineUnderTest struct {
	name    string
	subject func() subject
	// source is the main package.
	source string
}

var (
	ownPipeline     = pipelineUnderTest{"events", func() subject { return &events{} }, "./test/faults"}
	paymentsExample = pipelineUnderTest{"payments", func() subject { return &example{} }, "./examples/payments"}
)

func (s *suite) short(ctx context.Context) error {
	return s.injectAndShowFailure(ctx, func(k kind) int { return k.short }, eventsUnfenced)
}

func (s *suite) long(ctx context.Context) error {
	return s.injectAndShowFailure(ctx, func(k kind) int { return k.long }, eventsUnfenced, paymentsUnfenced, paymentsUnloaded)
}

// each injects every kind once, also those that the short run leaves out.
func (s *suite) each(ctx context.Context) error {
	return s.injectAndShowFailure(ctx, func(kind) int { return 1 }, eventsUnfenced)
}

func (s *suite) injectAndShowFailure(ctx context.Context, count func(kind) int, mutants ...mutant) error {
	var runs []func() error
	for _, p := range []pipelineUnderTest{ownPipeline, paymentsExample} {
		if of := p.subject(); selected(p) && len(s.choose(of, count)) > 0 {
			binary := inBackground(func() (string, error) { return s.binaryOf(ctx, p) })
			var revised func() (string, error)
			if p.name == ownPipeline.name {
				revised = inBackground(func() (string, error) { return s.build(ctx, "revised", p.source, "-tags=revised") })
			}
			runs = append(runs, func() error { return s.inject(ctx, p.name, of, binary, revised, s.choose(of, count)) })
		}
	}
	if len(runs) == 0 {
		return errors.New("no kind of fault is selected")
	}
	for _, m := range mutants {
		if s.mutants && selected(m.of) {
			binary := inBackground(func() (string, error) { return s.buildMutant(ctx, m) })
			runs = append(runs, func() error { return s.showFailure(ctx, m, binary) })
		}
	}
	err := s.kafka.start(ctx, quickBrokers)
	for i := 0; i < len(runs) && err == nil; i++ {
		err = runs[i]()
	}
	return err
}

func selected(p pipelineUnderTest) bool { return *pipelineName == "" || *pipelineName == p.name }

// inBackground starts a build, and returns the function that waits for its binary.
func inBackground(build func() (string, error)) func() (string, error) {
	wait := sync.OnceValues(build)
	go wait() //nolint:errcheck // The second call returns the error.
	return wait
}

func (s *suite) inject(ctx context.Context, app string, of subject, build, revised func() (string, error), faults []kind) error {
	binary, err := build()
	if err != nil {
		return err
	}
	done, started := tally{}, time.Now()
	report, err := s.runJob(ctx, app, of, program{binary: binary, revised: revised, flags: quickWorkers, standbys: 1}, func(ctx context.Context, j *job) error { return j.injectAll(ctx, faults, done) })
	s.faults += done.all().happened
	fmt.Printf("\nThe pipeline %s, in %v:\n%v\n%v\n", app, time.Since(started).Round(time.Second), done, report)
	if err == nil && !report.Passed() {
		err = errChecker
	}
	return err
}

var errChecker = errors.New("the checker found the results not to be exactly once")
