package weir

import (
	"context"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
)

// place is where an element lies in event time.
type place struct {
	time   beam.EventTime
	window beam.Window
}

type placeKey struct{}

func placeOf(ctx context.Context, caller string) place {
	p, ok := ctx.Value(placeKey{}).(place)
	if !ok {
		panic("weir." + caller + " needs the context that a struct step's Process was given")
	}
	return p
}

// EventTime returns the event time of the element that a struct step is
// processing. It panics unless ctx comes from that given to Process.
func EventTime(ctx context.Context) beam.EventTime { return placeOf(ctx, "EventTime").time }

// Window returns the window of the element that a struct step is processing. It
// panics unless ctx comes from that given to Process.
func Window(ctx context.Context) beam.Window { return placeOf(ctx, "Window").window }
