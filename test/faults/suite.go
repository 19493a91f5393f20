package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"sync"
	"time"
)

// suite is one invocation of the driver.
type suite struct {
	dir    string
	binary string
	only   *regexp.Regexp
	kafka  *cluster
}

func newSuite() (s *suite, err error) {
	s = &suite{}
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

func (s *suite) short(ctx context.Context) error {
	return s.injectAndShowFailure(ctx, func(k kind) int { return k.short })
}

func (s *suite) long(ctx context.Context) error {
	return s.injectAndShowFailure(ctx, func(k kind) int { return k.long })
}

func (s *suite) injectAndShowFailure(ctx context.Context, count func(kind) int) error {
	build := sync.OnceValues(func() (string, error) { return buildUnfenced(ctx, s.dir) })
	if *only == "" {
		go build() //nolint:errcheck // The second call returns the error.
	}
	if err := s.kafka.start(ctx, quickBrokers); err != nil {
		return err
	}
	done := tally{}
	report, err := s.runJob(ctx, "faults", s.binary, quickWorkers, func(ctx context.Context, j *job) error { return j.injectAll(ctx, count, done) })
	fmt.Printf("\n%v\n%v\n", done, report)
	switch {
	case err != nil:
		return err
	case !report.Passed():
		return errChecker
	case *only != "":
		return nil
	}

	log.Print("once more with the fence off, which the checker must notice")
	binary, err := build()
	if err != nil {
		return err
	}
	if report, err := s.runUnfenced(ctx, binary); report.Duplicated() == 0 {
		return errors.Join(errors.New("the checker found no duplicate with the fence off"), err)
	}
	log.Print("the checker failed that run, as it must")
	return nil
}

var errChecker = errors.New("the checker found the results not to be exactly once")

// unfenced is the run that must fail.
func (s *suite) unfenced(ctx context.Context) error {
	binary, err := buildUnfenced(ctx, s.dir)
	if err == nil {
		err = s.kafka.start(ctx, quickBrokers)
	}
	if err != nil {
		return err
	}
	report, err := s.runUnfenced(ctx, binary)
	if err == nil && !report.Passed() {
		err = errChecker
	}
	return err
}
