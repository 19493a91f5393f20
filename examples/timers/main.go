// Command timers reports shopping carts that were abandoned. It keeps each cart in
// state, and an event-time timer fires after half an hour without activity.
//
//	go run ./examples/timers
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/mtime"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/log"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/testing/teststream"

	_ "github.com/weirstream/weir/runner"
)

var opening = time.Date(2026, time.March, 2, 9, 0, 0, 0, time.UTC)

// action is a user adding an item to the cart, or paying for it.
type action struct {
	Minute     int // since opening
	User, Item string
	Pays       bool
}

var actions = []action{
	{Minute: 0, User: "ada", Item: "kettle"},
	{Minute: 5, User: "bob", Item: "teapot"},
	{Minute: 20, User: "ada", Item: "cups"},
	{Minute: 25, User: "bob", Pays: true},
	{Minute: 60, User: "bob", Item: "tray"},
	{Minute: 70, User: "ada", Item: "spoons"},
	{Minute: 75, User: "ada", Pays: true},
}

func init() {
	register.Function1x2(byUser)
	register.Function1x0(printLine)
}

// replay stands in for a live source. The watermark follows the actions, so timers fire between them.
func replay(s beam.Scope) (beam.PCollection, error) {
	stream := teststream.NewConfig()
	for _, a := range actions {
		at := mtime.FromTime(opening.Add(time.Duration(a.Minute) * time.Minute)).Milliseconds()
		if err := errors.Join(stream.AdvanceWatermark(at), stream.AddElements(at, a)); err != nil {
			return beam.PCollection{}, err
		}
	}
	return teststream.Create(s, stream), nil
}

func byUser(a action) (string, action) { return a.User, a }

func printLine(line string) { fmt.Println(line) }

func run(ctx context.Context) error {
	p, s := beam.NewPipelineWithRoot()
	input, err := replay(s)
	if err != nil {
		return err
	}
	reports := beam.ParDo(s, newCartFn(30*time.Minute), beam.ParDo(s, byUser, input))
	beam.ParDo0(s, printLine, reports)
	_, err = beam.Run(ctx, "weir", p)
	return err
}

func main() {
	log.LogLevel = "warn"
	flag.Parse()
	beam.Init()

	if err := run(context.Background()); err != nil {
		fmt.Fprintln(os.Stderr, "timers:", err)
		os.Exit(1)
	}
}
