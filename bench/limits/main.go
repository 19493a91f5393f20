//go:build linux

// Command limits runs one pipeline that would not fit in memory if the runner
// held a group, the windows that are due, or a backlog, all at once. It checks the result
// and the memory budget, and prints the time and the peak resident size.
//
//	limits [--weir_… flags] values|windows|stall
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"syscall"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/weirstream/weir/runner"
)

const budgetMB = 600

func main() {
	flag.Parse()
	beam.Init()
	load, ok := loads[flag.Arg(0)]
	if !ok || flag.NArg() != 1 {
		log.Fatal("usage: limits [flags] values|windows|stall")
	}
	if err := measure(load); err != nil {
		log.Fatal(err)
	}
}

func measure(l load) error {
	p, s := beam.NewPipelineWithRoot()
	l.build(s)
	start := time.Now()
	res, err := runner.Run(context.Background(), p, runner.FlagOptions())
	if err != nil {
		return err
	}
	elapsed := time.Since(start)

	got := map[string]int64{}
	for _, c := range res.Metrics().AllMetrics().Counters() {
		got[c.Name()] += c.Committed
	}
	if got["groups"] != l.groups || got["values"] != l.values || got["sum"] != l.values*(l.values-1)/2 {
		return fmt.Errorf("the counters are %v, want %d groups with each number below %d once", got, l.groups, l.values)
	}

	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		return fmt.Errorf("reading the peak memory: %w", err)
	}
	peakMB := int64(usage.Maxrss) << 10 / 1e6 //nolint:unconvert // It has 32 bits on some machines.
	cpu := time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	fmt.Printf("%d values in %d groups: %.1f s, %.1f s of CPU, %d MB at the peak\n", l.values, l.groups, elapsed.Seconds(), cpu.Seconds(), peakMB)
	if peakMB > budgetMB {
		return fmt.Errorf("the peak is over the budget of %d MB", budgetMB)
	}
	return nil
}
