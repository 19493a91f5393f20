// Command faults runs pipelines in real processes on a three-node Apache Kafka
// cluster, harms both, and checks that the results are exactly once. Run it from
// the root of the repository; docs/faults.md describes it.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"log/slog"
	"math/rand/v2"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/weirstream/weir/kafkaio"
	"github.com/weirstream/weir/runner"
	"github.com/weirstream/weir/test/faults/pipeline"
)

var (
	mode         = flag.String("mode", "short", "short, long, each, unfenced, unloaded or handover; the driver starts itself as worker")
	seed         = flag.Uint64("seed", 0, "seed of the input and of the order and timing of the faults (default: a random one)")
	only         = flag.String("only", "", "a regular expression: inject or measure only the kinds of fault that match")
	pipelineName = flag.String("pipeline", "", "events or payments: run only the suite's own pipeline, or only the example")
	keep         = flag.Bool("keep", false, "keep the logs of a run that passes")
	repeat       = flag.Int("repeat", 1, "multiplies the number of faults")
	least        = flag.Int("least", 0, "go on with the next seed, on a new cluster, until so many faults have happened")
	down         = flag.String("down", "", "for a worker: the file that exists while its service is down")
)

// longestRun ends a run that would otherwise leave its brokers running for ever. It is for one seed.
const longestRun = 2 * time.Hour

func main() {
	flag.Parse()
	log.SetFlags(log.Ltime | log.Lmicroseconds)
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt, syscall.SIGHUP)
	defer stop()
	run := drive
	if *mode == "worker" {
		run = work
	}
	if err := run(ctx); err != nil {
		log.Fatal(err)
	}
}

func work(ctx context.Context) error {
	beam.Init()
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		log.Fatal("the driver has gone")
	}()
	opts := runner.FlagOptions()
	opts.Logger = slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelDebug}))
	_, err := runner.Run(ctx, pipeline.New(kafkaio.Cluster{BootstrapServers: opts.BootstrapServers}, opts.ApplicationID, flag.Args(), *down), opts)
	return err
}

func drive(ctx context.Context) error {
	run, ok := map[string]func(*suite, context.Context) error{
		"short": (*suite).short, "long": (*suite).long, "each": (*suite).each, "handover": (*suite).handover,
		"unfenced": (*suite).unfenced, "unloaded": (*suite).unloaded,
	}[*mode]
	if !ok || flag.NArg() > 0 || !selected(ownPipeline) && !selected(paymentsExample) {
		return errors.New("usage: faults [-mode short|long|each|unfenced|unloaded|handover] [-pipeline events|payments] [-seed N] [-only REGEXP] [-repeat N] [-least N] [-keep]")
	}
	if *seed == 0 {
		*seed = 1 + rand.Uint64N(1e9)
	}
	faults, started := 0, time.Now()
	for next := *seed; ; next++ {
		// The checker has to fail only once.
		happened, err := runSeed(ctx, run, next, next == *seed && *only == "")
		if faults += happened; err != nil || *least == 0 {
			return err
		}
		log.Printf("total: %d faults in %v, with the seeds %d to %d, and no result lost, duplicated or wrong", faults, time.Since(started).Round(time.Second), *seed, next)
		if faults >= *least {
			return nil
		} else if happened == 0 {
			return errors.New("-least is for the modes short, long and each")
		}
	}
}

// runSeed returns the number of faults that have happened.
func runSeed(ctx context.Context, run func(*suite, context.Context) error, seed uint64, mutants bool) (int, error) {
	ctx, cancel := context.WithTimeout(ctx, longestRun)
	defer cancel()
	s, err := newSuite(seed, mutants)
	if err != nil {
		return 0, err
	}
	log.Printf("seed %d; logs in %s", seed, s.dir)
	started := time.Now()
	if err := errors.Join(run(s, ctx), s.kafka.stop()); err != nil {
		return 0, fmt.Errorf("FAILED: %w\nrepeat it with the same flags and -seed %d; the logs are in %s", err, seed, s.dir)
	}
	log.Printf("passed in %v, with seed %d", time.Since(started).Round(time.Second), seed)
	if *keep {
		return s.faults, nil
	}
	return s.faults, os.RemoveAll(s.dir)
}
