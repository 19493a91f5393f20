// Command slowcalls measures a pipeline that calls a slow service for each record of a topic
// with two partitions: first with one call at a time, and then with many.
//
//	slowcalls [-kafka host:port] [-calls 200] [-latency 50ms] [-varied] [-unordered] [-pause [-flaky 0.01]]
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"math/rand/v2"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/dlq"
	"github.com/weirstream/weir/internal/kafka/embedded"
	"github.com/weirstream/weir/kafkaio"
	"github.com/weirstream/weir/runner"
)

var (
	broker    = flag.String("kafka", "", "a broker's address; without it the embedded one is used")
	calls     = flag.Int("calls", 200, "calls at once in each slot")
	latency   = flag.Duration("latency", 50*time.Millisecond, "how long a call takes")
	varied    = flag.Bool("varied", false, "draw each call's time from an exponential distribution with that mean")
	unordered = flag.Bool("unordered", false, "use ConcurrentUnordered")
	pause     = flag.Bool("pause", false, "also give the step Timeout and PauseOnOutage")
	flaky     = flag.Float64("flaky", 0, "the share of calls that have a transient error; it needs -pause")
	size      = flag.Int("bytes", 100, "the size of a record's value, at least 8")
	turns     = flag.Int("turns", 200, "records for each call that can be in progress")
)

var (
	keep = weir.FilterFn(func(r kafkaio.Record) (bool, error) { return len(r.Value) > 0, nil })
	call = weir.StructFn[*service]()
)

type service struct {
	Latency time.Duration
	Varied  bool
	Flaky   float64
}

func (s *service) Process(_ context.Context, r kafkaio.Record, emit func(kafkaio.Record)) error {
	if s.Varied {
		time.Sleep(time.Duration(rand.ExpFloat64() * float64(s.Latency)))
	} else {
		time.Sleep(s.Latency)
	}
	if rand.Float64() < s.Flaky {
		return weir.Transient(errors.New("unavailable"))
	}
	emit(kafkaio.Record{Value: r.Value})
	return nil
}

func main() {
	flag.Parse()
	beam.Init()
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	if *broker == "" {
		own, err := embedded.Start("", 0)
		if err != nil {
			return err
		}
		defer own.Close()
		*broker = own.Addr()
	}
	for _, n := range []int{1, *calls} {
		records := partitions * n * *turns
		took, err := measure(ctx, n, records)
		if err != nil {
			return fmt.Errorf("with %d calls at once: %w", n, err)
		}
		fmt.Printf("N = %d: %d records in %.1f s, %.0f records/s, of at most %.0f\n",
			n, records, took.Seconds(), float64(records)/took.Seconds(), float64(partitions*n)/latency.Seconds())
	}
	return nil
}

// measure times a whole run on a backlog, with its start and its last commit.
func measure(ctx context.Context, n, records int) (time.Duration, error) {
	t, err := newTopics(ctx, *broker)
	if err != nil {
		return 0, err
	}
	defer t.remove(ctx)
	if err := t.fill(ctx, records, *size); err != nil {
		return 0, err
	}

	options := []weir.Option{weir.Concurrent(n)}
	if *unordered {
		options[0] = weir.ConcurrentUnordered(n)
	}
	if *pause {
		options = append(options, weir.Timeout(100**latency), weir.PauseOnOutage(5, time.Second, time.Minute))
	}
	p, s := beam.NewPipelineWithRoot()
	cluster := kafkaio.Cluster{BootstrapServers: []string{*broker}}
	in := weir.Of[kafkaio.Record](s, kafkaio.Read(s, cluster, t.in, kafkaio.StopAtEnd())).WithOrigin(dlq.KafkaOrigin)
	called := weir.Apply(weir.Apply(in, "Keep", keep), "Call", call(&service{*latency, *varied, *flaky}), options...)
	kafkaio.Write(s, cluster, t.out, called.Result().Output)

	start := time.Now()
	if _, err := runner.Run(ctx, p, runner.Options{BootstrapServers: cluster.BootstrapServers, ApplicationID: t.application}); err != nil {
		return 0, err
	}
	took := time.Since(start)
	return took, t.check(ctx, records)
}
