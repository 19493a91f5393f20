// Command first is the program of docs/start.md.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"syscall"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/runner"
)

// Order crosses steps, so its fields are exported.
type Order struct {
	Item  string
	Count int
}

// Steps are declared at package level.
var (
	wholeLine = weir.OriginFn(func(line string) string { return line })
	parse     = weir.MapFn(func(line string) (Order, error) {
		item, count, _ := strings.Cut(line, ",")
		n, err := strconv.Atoi(count)
		return Order{item, n}, err
	})
	validate = weir.FilterFn(func(o Order) (bool, error) {
		if o.Count < 0 {
			return false, errors.New("the count is negative")
		}
		return o.Count > 0, nil // An empty order is dropped, and is no failure.
	})
)

func printOrder(o Order) { fmt.Println("order:", o.Item, o.Count) }

func printFailure(f weir.Failure) {
	fmt.Printf("%s failed on %q: %s\n", f.PipelineStep, f.OriginElement, f.ExceptionMessage)
}

func init() {
	register.Function1x0(printOrder)
	register.Function1x0(printFailure)
}

func main() {
	flag.Parse()
	beam.Init()
	p, s := beam.NewPipelineWithRoot()

	lines := beam.Create(s, "tea,2", "cups,many", "spoons,-1", "trays,0")
	in := weir.Of[string](s, lines).WithOrigin(wholeLine)
	parsed := weir.Apply(in, "Parse", parse)
	res := weir.Apply(parsed, "Validate", validate).Result()
	beam.ParDo0(s, printOrder, res.Output)
	beam.ParDo0(s, printFailure, res.Failures)

	// When the context ends, the runner commits and hands its work over.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if _, err := runner.Run(ctx, p, runner.FlagOptions()); err != nil {
		// Not log.Fatal: after beam.Init it prints at level INFO, with a stack on one line.
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}
