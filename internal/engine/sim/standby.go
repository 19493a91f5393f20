package sim

import (
	"context"
	"errors"
)

// standby is a machine that follows a slot's changelog while the slot runs on another.
type standby struct {
	machine
	// offset is what it has read since it became the standby.
	offset int64
	// handedOver is the offset of the last standby, from its take-over until the slot starts or is disturbed again.
	handedOver int64
}

// follow has the standby read some of the changelog. Like a fetch, that may end in the middle of a transaction.
func (r *replica) follow(ctx context.Context) error {
	end := int64(len(r.changelog))
	store, offset, err := r.standby.borrow(ctx, end)
	if err != nil {
		return err
	}
	r.standby.offset = offset + r.cluster.rand.Int64N(end-offset+1)
	return store.Write(r.changelog[offset:r.standby.offset], r.standby.offset)
}

// takeOver kills the slot's process, and gives the slot to its standby. The dead
// process's machine is the next standby, with whatever the crash has left of its store.
func (r *replica) takeOver(ctx context.Context) error {
	err := errors.Join(r.drop(ctx), r.machine.exit(false))
	r.machine, r.standby, r.crashed = r.standby.machine, standby{machine: r.machine, handedOver: r.standby.offset}, false
	return err
}
