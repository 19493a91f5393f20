package main

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/weirstream/weir/test/faults/check"
	"github.com/weirstream/weir/test/faults/proxy"
)

// mutant is a pipeline on a Weir that is broken on purpose, with a fault that it cannot survive.
type mutant struct {
	of     pipelineUnderTest
	defect defect
	fault  func(subject) func(*job, context.Context) error
	// mistakes counts those that the checker must find.
	mistakes func(check.Report) int
}

var (
	noFence = defect{"unfenced", "internal/app/process/fence.go", `func \(\w+ \*committer\) fence\(.*\) error`, "nil"}
	noLoad  = defect{"unloaded", "internal/engine/table.go", `func \(\w+ \*tableLoad\) done\(\) bool`, "true"}

	eventsUnfenced   = mutant{ownPipeline, noFence, zombieWriting("lines"), check.Report.Duplicated}
	paymentsUnfenced = mutant{paymentsExample, noFence, zombieWriting("paid"), check.Report.Duplicated}
	// Orders overtake their customers, and become dead letters.
	paymentsUnloaded = mutant{paymentsExample, noLoad, func(of subject) func(*job, context.Context) error { return of.(*example).changeCustomers }, check.Report.Wrong}
)

// zombieWriting lets a zombie commit to an output after its successor has restored. The
// successor reads the same input, so each of those records is written twice.
func zombieWriting(output string) func(subject) func(*job, context.Context) error {
	return func(subject) func(*job, context.Context) error {
		return func(j *job, ctx context.Context) error {
			w := j.anyWorker()
			if err := stopBetweenTransactions(ctx, w); err != nil {
				return err
			}
			_, err := j.wakeAsZombie(ctx, w, func() error { return j.awaitOutput(ctx) }, func(t proxy.Transaction) bool {
				return t.Committed && j.writes(t, output)
			})
			return err
		}
	}
}

func (m mutant) name() string { return m.of.name + "-" + m.defect.name }

func (s *suite) runMutant(ctx context.Context, m mutant, binary string) (check.Report, error) {
	of := m.of.subject()
	report, err := s.runJob(ctx, m.name(), of, program{binary: binary, flags: quickWorkers, broken: true}, func(ctx context.Context, j *job) error {
		return j.injectUntilSeen(ctx, kind{name: m.name(), inject: m.fault(of)}, tally{})
	})
	fmt.Printf("\nThe pipeline %s, %s:\n%v\n", m.of.name, m.defect.name, report)
	return report, err
}

// showFailure fails unless the checker does.
func (s *suite) showFailure(ctx context.Context, m mutant, build func() (string, error)) error {
	log.Printf("%s once more, %s, which the checker must notice", m.of.name, m.defect.name)
	binary, err := build()
	if err != nil {
		return err
	}
	report, err := s.runMutant(ctx, m, binary)
	if m.mistakes(report) == 0 {
		return errors.Join(fmt.Errorf("the checker did not notice that the pipeline %s was %s", m.of.name, m.defect.name), err)
	}
	if err != nil {
		log.Printf("that run was cut short, so the records that were still to come count as lost: %v", err)
	}
	log.Print("the checker failed that run, as it must")
	return nil
}

func (s *suite) unfenced(ctx context.Context) error {
	if !selected(ownPipeline) {
		return s.runAlone(ctx, paymentsUnfenced)
	}
	return s.runAlone(ctx, eventsUnfenced)
}

func (s *suite) unloaded(ctx context.Context) error { return s.runAlone(ctx, paymentsUnloaded) }

// runAlone is a run that must fail.
func (s *suite) runAlone(ctx context.Context, m mutant) error {
	binary, err := s.buildMutant(ctx, m)
	if err == nil {
		err = s.kafka.start(ctx, quickBrokers)
	}
	if err != nil {
		return err
	}
	report, err := s.runMutant(ctx, m, binary)
	if err == nil && !report.Passed() {
		err = errChecker
	}
	return err
}
