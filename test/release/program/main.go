// Command program is the application that test/release builds twice: against the last
// release and against the checkout. So it may use only what that release exports.
//
// It prints the address of its status page, runs until SIGTERM, and then prints its metrics.
package main

import (
	"context"
	"flag"
	"fmt"
	"net/http/httptest"
	"os"
	"os/signal"
	"syscall"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/metrics"
	beamlog "github.com/apache/beam/sdks/v2/go/pkg/beam/log"

	"github.com/weirstream/weir/kafkaio"
	"github.com/weirstream/weir/runner"
)

var (
	inputTopic  = flag.String("input_topic", "", "topic of payments")
	outputTopic = flag.String("output_topic", "", "topic for every result, one line a record")
	dlqTopic    = flag.String("dlq_topic", "", "topic for the dead letters")
	slowness    = flag.Duration("slowness", 0, "how long it takes to price a payment")
)

func main() {
	beamlog.LogLevel = "warn"
	flag.Parse()
	beam.Init()
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, err) // Beam's log level would hide it from package log.
		os.Exit(1)
	}
}

func run() error {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()

	opts := runner.FlagOptions()
	opts.Monitor = runner.NewMonitor()
	page := httptest.NewServer(opts.Monitor)
	defer page.Close()
	fmt.Println(page.URL)

	p, s := beam.NewPipelineWithRoot()
	build(s, kafkaio.Cluster{BootstrapServers: opts.BootstrapServers})
	result, err := runner.Run(ctx, p, opts)
	if err != nil {
		return err
	}
	all := result.Metrics().AllMetrics()
	for _, c := range all.Counters() {
		printMetric(c.Key, c.Result())
	}
	for _, d := range all.Distributions() {
		printMetric(d.Key, d.Result().Sum)
	}
	return nil
}

func printMetric(key metrics.StepKey, value int64) {
	fmt.Printf("%s:%s in %s: %d\n", key.Namespace, key.Name, key.Step, value)
}
