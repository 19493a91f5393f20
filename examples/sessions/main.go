// Command sessions groups page views into visits with session windows: a user's
// visit ends after ten minutes without a view.
//
//	go run ./examples/sessions
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/mtime"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/log"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"

	_ "github.com/weirstream/weir/runner"
)

const gap = 10 * time.Minute

var opening = time.Date(2026, time.March, 2, 9, 0, 0, 0, time.UTC)

type view struct {
	User, Page string
	Minute     int // since opening
}

var views = []view{
	{"ada", "/", 0},
	{"bob", "/", 2},
	{"ada", "/checkout", 16},
	{"ada", "/kettles", 8}, // Out of order: it joins the two views around it into one visit.
	{"bob", "/teapots", 30},
	{"bob", "/checkout", 33},
	{"ada", "/orders", 55},
}

func init() {
	register.Function1x3(byUser)
	register.Function3x0(printVisit)
}

func byUser(v view) (beam.EventTime, string, string) {
	return mtime.FromTime(opening.Add(time.Duration(v.Minute) * time.Minute)), v.User, v.Page
}

func printVisit(w beam.Window, user string, pages func(*string) bool) {
	count := 0
	for page := ""; pages(&page); {
		count++
	}
	// A session's window runs from its first element to one gap after its last.
	session := w.(window.IntervalWindow)
	first, last := session.Start.ToTime().UTC(), session.End.ToTime().UTC().Add(-gap)
	fmt.Printf("%s %s-%s views: %d\n", user, first.Format("15:04"), last.Format("15:04"), count)
}

func main() {
	log.LogLevel = "warn"
	flag.Parse()
	beam.Init()

	p, s := beam.NewPipelineWithRoot()
	pages := beam.ParDo(s, byUser, beam.CreateList(s, views))
	visits := beam.GroupByKey(s, beam.WindowInto(s, window.NewSessions(gap), pages))
	beam.ParDo0(s, printVisit, visits)

	if _, err := beam.Run(context.Background(), "weir", p); err != nil {
		fmt.Fprintln(os.Stderr, "sessions:", err)
		os.Exit(1)
	}
}
