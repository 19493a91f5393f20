// Command orders runs a shop's order lines through a Weir composer, and sums the
// revenue per country and day.
//
//	go run ./examples/orders
//	go run ./examples/orders --input orders.csv --output out
//
// With --input_topic it reads and writes Kafka topics instead: see docs/streaming.md.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	_ "github.com/apache/beam/sdks/v2/go/pkg/beam/io/filesystem/local"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/log"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/runners"
	_ "github.com/apache/beam/sdks/v2/go/pkg/beam/runners/flink"
	_ "github.com/apache/beam/sdks/v2/go/pkg/beam/runners/prism"

	"github.com/weirstream/weir"
	_ "github.com/weirstream/weir/runner"
)

var (
	input       = flag.String("input", "", "CSV file of order lines (default: a built-in sample)")
	output      = flag.String("output", "", "directory for orders.jsonl, failures.jsonl and revenue.csv (default: print only the summary)")
	allowGuests = flag.Bool("allow_guests", false, "accept orders without a CustomerID")
)

func main() {
	*runners.Runner = "weir"
	flag.Parse()
	if !onTopics() {
		log.LogLevel = "warn" // Beam logs each file that it writes. A stream keeps the level at which a migration reports.
	}
	beam.Init()

	if err := run(context.Background()); err != nil {
		fmt.Fprintln(os.Stderr, "orders:", printable(err.Error()))
		os.Exit(1)
	}
}

func run(ctx context.Context) error {
	if flag.NArg() > 0 {
		return fmt.Errorf("unexpected argument %q; name the file with --input", flag.Arg(0))
	}
	if onTopics() {
		return stream(ctx)
	}
	return batch(ctx)
}

func onTopics() bool { return *inputTopic+*outputTopic+*dlqTopic+*revenueTopic != "" || *stopAtEnd }

func batch(ctx context.Context) error {
	p, s := beam.NewPipelineWithRoot()
	lines, err := readLines(s, *input)
	if err != nil {
		return err
	}
	out, err := newOutputDir(*output)
	if err != nil {
		return err
	}
	defer out.close()

	in := weir.Of[string](s, lines).WithOrigin(wholeLine)
	orders := process(weir.Apply(in, "Parse", parse), *allowGuests).Result()
	out.write(s, orders, dailyRevenue(s, orders.Output))

	result, err := beam.Run(ctx, *runners.Runner, p)
	if err != nil {
		return err
	}
	totals := readTotals(result)
	if err := out.writeEmptyFiles(totals); err != nil {
		return err
	}
	return printSummary(totals, out)
}
