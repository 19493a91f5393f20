// Command payments settles orders against payments, and sums the revenue of each country
// and minute. pipeline.go has the pipeline, and README.md its topics and rules.
//
//	go run ./examples/payments    # a small sample, on a broker inside the process
//	go run ./examples/payments --weir_bootstrap_servers HOST:PORT --weir_application_id payments
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/weirstream/weir/kafkaio"
	"github.com/weirstream/weir/runner"
)

var (
	topicPrefix = flag.String("topic_prefix", "", "what the topics' names have before customers, orders, payments, paid, unpaid, revenue and dlq")
	stopAtEnd   = flag.Bool("stop_at_end", false, "read only what the topics hold at the start")
)

func main() {
	flag.Parse()
	beam.Init()

	if err := run(context.Background()); err != nil {
		fmt.Fprintln(os.Stderr, "payments:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context) error {
	options := runner.FlagOptions()
	switch hasBroker := len(options.BootstrapServers) > 0 || options.ClientConfig != ""; {
	case flag.NArg() > 0:
		return fmt.Errorf("unexpected argument %q; see --help", flag.Arg(0))
	case !hasBroker && *topicPrefix != "":
		return errors.New("--topic_prefix needs --weir_bootstrap_servers and --weir_application_id")
	case !hasBroker:
		return runSample(ctx, options, os.Stdout)
	}
	var read []kafkaio.ReadOption
	if *stopAtEnd {
		read = append(read, kafkaio.StopAtEnd())
	}
	p, s := beam.NewPipelineWithRoot()
	build(s, kafkaio.Cluster{BootstrapServers: options.BootstrapServers, ClientConfig: options.ClientConfig}, *topicPrefix, read...)
	_, err := beam.Run(ctx, "weir", p)
	return err
}
