package main

import (
	"context"
	"fmt"
	"log"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/weirstream/weir/test/faults/proxy"
)

// interruptions are measured with the default time-outs of Weir and of Kafka. A target is printed, never asserted.
var interruptions = []struct {
	name, target string
	times        int
	inject       func(*job, context.Context) error
}{
	{"none", "", 3, func(_ *job, ctx context.Context) error { return sleep(ctx, 2*time.Second) }},
	{"SIGTERM", "2 s", 10, func(j *job, ctx context.Context) error { return j.scale(ctx, usualWorkers-1) }},
	{"kill -9 between transactions", "15 s", 3, killAt(proxy.Begin, usualWorkers-1)},
	{"kill -9 in a transaction, restarted", "15 s", 3, killAt(proxy.Commit, usualWorkers)},
	{"kill -9 in a transaction, not restarted", "25 s", 3, killAt(proxy.Commit, usualWorkers-1)},
	{"broker killed and restarted", "ridden out", 3, outage{}.inject},
	{"leader change", "ridden out", 3, (*job).moveLeaders},
	{"cut connections", "ridden out", 3, (*job).cutConnections},
}

func killAt(gate proxy.Gate, workersAfter int) func(*job, context.Context) error {
	return func(j *job, ctx context.Context) error {
		w := j.anyWorker()
		err := holdAt(ctx, w, gate)
		if err == nil {
			err = j.end(ctx, w, syscall.SIGKILL)
		}
		if err != nil {
			return err
		}
		return j.scale(ctx, workersAfter)
	}
}

// handover measures the longest gap that a read_committed reader sees in the output of any one slot.
func (s *suite) handover(ctx context.Context) error {
	if err := s.kafka.start(ctx, ""); err != nil {
		return err
	}
	const row = "%-40s %5v %9v %9v  %s\n"
	var table strings.Builder
	fmt.Fprintf(&table, row, "interruption", "times", "median", "longest", "target")
	e := &events{}
	report, err := s.runJob(ctx, "handover", e, program{binary: s.binary}, func(ctx context.Context, j *job) error {
		for _, i := range interruptions {
			var gaps []time.Duration
			for s.only.MatchString(i.name) && len(gaps) < i.times**repeat {
				gap, err := j.measure(ctx, e.output, i.name, i.inject)
				if err != nil {
					return err
				}
				log.Printf("%s: %v", i.name, gap)
				gaps = append(gaps, gap)
			}
			slices.Sort(gaps)
			if len(gaps) > 0 {
				fmt.Fprintf(&table, row, i.name, len(gaps), gaps[len(gaps)/2], gaps[len(gaps)-1], i.target)
			}
		}
		return nil
	})
	fmt.Printf("\n%v\n%v\n", &table, report)
	if err == nil && !report.Passed() {
		err = errChecker
	}
	return err
}

func (j *job) measure(ctx context.Context, output *watcher, name string, inject func(*job, context.Context) error) (gap time.Duration, err error) {
	err = j.injectUntilSeen(ctx, kind{name: name, inject: func(j *job, ctx context.Context) error {
		output.takeGap()
		err := inject(j, ctx)
		if err == nil {
			err = j.scale(ctx, len(j.workers))
		}
		gap = output.takeGap().Round(10 * time.Millisecond)
		return err
	}}, tally{})
	return gap, err
}
