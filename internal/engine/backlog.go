package engine

import (
	"bytes"
	"slices"

	"github.com/weirstream/weir/internal/engine/migrate"
	"github.com/weirstream/weir/internal/engine/stored"
	"github.com/weirstream/weir/internal/model/element"
	"github.com/weirstream/weir/internal/model/watermark"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire"
)

// A stage's backlog is the input that it had no time for when a round ended. It is kept in state, so
// that the epoch can be cut. Until it is gone the stage's watermark stands still, and nothing feeds the stage.

// shelve moves the pending elements to the backlog.
func (op *stage) shelve() error {
	elems := op.pending.split()
	if len(elems) == 0 {
		return nil
	}
	if getsGroups(op.node) {
		for _, elem := range elems {
			if err := op.pinValues(elem); err != nil {
				return err
			}
		}
	}
	op.backlog.Add(elems)
	op.pending.drop(len(elems))
	op.waiting, op.shelved = false, true
	return nil
}

// getsGroups reports whether the node's main input comes from a GroupByKey in this slot.
func getsGroups(n *node) bool {
	return slices.ContainsFunc(n.upstream, func(from link) bool {
		switch from.node.Spec.(type) {
		case *plan.GroupByKey:
			return true
		case *plan.Flatten, *plan.SideInputs:
			return getsGroups(from.node)
		}
		return false
	})
}

// pinValues keeps the values of a large group, which the GroupByKey may be about to delete.
func (op *stage) pinValues(group []byte) error {
	var e element.Windowed
	_, iterable, err := splitKey(op.Inputs[0], group, &e)
	token, isToken := element.Token(iterable)
	if err != nil || !isToken {
		return err
	}
	values, err := wire.ParseBag(token)
	op.backlog.Pin(values)
	return err
}

// runBacklog processes as much of the backlog as the time and the budget allow.
func (op *stage) runBacklog() error {
	if op.backlog.Empty() || op.shelved && op.needsCommit() {
		return nil
	}
	var e element.Windowed
	for enough := op.slot.budget(); !op.backlog.Empty() && op.mayRun() && !enough(); {
		var next batch
		var malformed error
		err := op.backlog.Each(func(elem []byte) bool {
			malformed = op.Inputs[0].Windows.ParseWhole(elem, op.Inputs[0].Coder, &e)
			op.slot.State.Reserve(len(elem))
			next.add(elem)
			return malformed == nil && !op.fills(&next)
		})
		if malformed != nil {
			err = wire.Damaged("backlog", malformed)
		}
		if err != nil {
			return err
		}
		done, err := op.runFirst(&next)
		if err == nil {
			err = op.backlog.Drop(done)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// catchUp advances the stages that are behind, the last first, since each waits for those that it feeds.
// One that catches up gets a new share, or a steady input would starve the windows and timers that feed it too.
func (s *Slot) catchUp() error {
	for _, op := range slices.Backward(s.stages) {
		if !op.behind() {
			continue
		}
		if err := op.node.advance(); err != nil {
			return err
		}
		if !op.behind() {
			op.spent = 0
		}
	}
	return nil
}

func (op *stage) describeBacklog() wire.Backlog {
	b, in := op.backlog.Backlog, op.Inputs[0]
	b.Step, b.Stream, b.Encoding, b.Sole = op.Step, in.Producer, in.Signature(), in.Sole
	b.Watermark = op.in()
	if op.pausing != nil {
		op.pausing.outage.store(&b)
	}
	return b
}

func (s *Slot) saveBacklogs() {
	all := wire.Backlogs{Garbage: s.bags.Garbage()}
	for _, op := range s.stages {
		op.shelved = false
		if !op.backlog.Empty() || op.hasSetAside() {
			all.Stages = append(all.Stages, op.describeBacklog())
		}
	}
	var value []byte
	if len(all.Stages) > 0 {
		value = all.Append(nil)
	}
	switch {
	case bytes.Equal(value, s.backlogs):
		return
	case value == nil:
		s.State.Delete(wire.BacklogsKey())
	default:
		s.State.Put(wire.BacklogsKey(), value)
	}
	had := s.backlogs != nil
	s.backlogs = value
	if had != (value != nil) {
		s.saveManifest()
	}
}

// loadBacklogs gives each stored backlog to its stage. A pipeline's stateless steps may have changed meanwhile.
func (s *Slot) loadBacklogs() error {
	if s.backlogs == nil {
		return nil
	}
	all, err := wire.ParseBacklogs(s.backlogs)
	if err != nil {
		return err
	}
	s.bags.Discard(&wire.Bag{Runs: all.Garbage})
	for _, b := range all.Stages {
		i := slices.IndexFunc(s.stages, func(op *stage) bool {
			now := op.describeBacklog()
			return now.Stream == b.Stream && now.Encoding == b.Encoding && (now.Step == b.Step || now.Sole && b.Sole)
		})
		if i < 0 {
			return migrate.ErrNeeded
		}
		op := s.stages[i]
		op.backlog = stored.NewBacklog(s.bags, b)
		if op.pausing != nil {
			op.pausing.outage.restore(b)
		}
		if !op.Stateful() {
			op.tracker.Restore([]watermark.Mark{{Time: b.Watermark}, {Time: min(b.Watermark, op.hold())}}, false)
		}
	}
	return nil
}
