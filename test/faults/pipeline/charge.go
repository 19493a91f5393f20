package pipeline

import (
	"context"
	"errors"
	"os"
	"runtime/debug"
	"time"

	"github.com/weirstream/weir"
)

// These amounts are above any ordinary one, and harm the step that charges them.
const (
	Exits = 1001 + iota
	Overflows
	Hangs
)

// chargeFn stands for a call of a service, which is down while the file Down exists.
type chargeFn struct{ Down string }

var (
	charge        = weir.StructFn[*chargeFn]()
	chargeOptions = []weir.Option{weir.Timeout(200 * time.Millisecond), weir.PauseOnOutage(3, 50*time.Millisecond, time.Second)}
)

func (f *chargeFn) Process(_ context.Context, e event, emit func(event)) error {
	if _, err := os.Stat(f.Down); err == nil {
		return weir.Transient(errors.New("the service is down"))
	}
	switch e.Amount {
	case Exits:
		os.Exit(3)
	case Overflows:
		debug.SetMaxStack(1 << 20)
		e.Amount = descend(0)
	case Hangs:
		time.Sleep(20 * time.Second) // It ignores its context.
	}
	emit(e)
	return nil
}

func descend(depth int64) int64 {
	if depth < 0 {
		return 0
	}
	return descend(depth+1) + 1
}
