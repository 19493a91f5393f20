package sim

import (
	"context"
	"errors"

	"github.com/weirstream/weir/internal/model/window"
)

// Fault is a kind of disturbance.
type Fault int

// The faults. After each of the first six, the slot starts again from what is committed.
const (
	Crash     Fault = iota // the slot's process dies
	Abort                  // a transaction fails, and takes other slots of the process with it
	LostReply              // a commit succeeds, but the slot never hears of it
	Move                   // the slot goes to a process that has none of its state
	MoveBack               // the slot returns to a process that had it some time ago
	TakeOver               // the slot's process dies, and a standby that has followed part of its changelog gets it
	Stall                  // the slot stands still while the others and the clock go on
	SlowFetch              // a source partition's records are held up, while probes still see them
	ClockJump              // time passes while the slots are busy
	FaultKinds
)

// longestDelay is several times the idle time-out of a partition in the tests.
const longestDelay = 8000

func (c *Cluster) fault(ctx context.Context, r *replica) (err error) {
	kind := Fault(c.rand.IntN(int(FaultKinds)))
	if kind == Abort || kind == LostReply {
		err = r.cut()
		if r.inFlight == nil {
			kind = Crash
		}
	}
	c.Faults[kind]++
	c.disturbed = max(c.disturbed, c.Now)

	switch kind {
	case Crash:
		return errors.Join(err, r.crash(ctx))
	case Abort:
		for _, other := range c.replicas {
			if c.rand.IntN(2) == 0 {
				err = errors.Join(err, other.drop(ctx))
			}
		}
	case LostReply:
		err = errors.Join(err, r.commit(false))
	case Move:
		return r.move(ctx)
	case MoveBack:
		return r.moveBack(ctx)
	case TakeOver:
		return r.takeOver(ctx)
	case Stall:
		r.stalledUntil = c.Now + 1 + window.Time(c.rand.IntN(longestDelay))
		c.disturbed = max(c.disturbed, r.stalledUntil)
		return nil
	case SlowFetch:
		if len(c.Config.Input) > 0 {
			until := c.Now + window.Time(c.rand.IntN(longestDelay))
			c.slowUntil[c.Config.Input[c.rand.IntN(len(c.Config.Input))].Partition], c.disturbed = until, max(c.disturbed, until)
		}
		return nil
	case ClockJump:
		c.setClock(c.Now + window.Time(c.rand.IntN(longestDelay)))
		c.disturbed = max(c.disturbed, c.Now)
		return nil
	}
	return errors.Join(err, r.drop(ctx))
}
