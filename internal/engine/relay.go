package engine

import (
	"errors"
	"fmt"

	"github.com/weirstream/weir/internal/model/metric"
	"github.com/weirstream/weir/internal/model/window"
	"github.com/weirstream/weir/internal/wire"
)

// If each of P slots tells every slot its watermark, a move of all takes P² records. So many slots relay: each tells
// only the hub, and that tells all slots a summary of what it has heard, at most once in an interval.
//
// A summary cannot overtake the elements that it covers. A sender commits those no later than its mark,
// so they are in their inboxes before the hub can read the mark, and the summary is appended behind them.
//
// Slots begin to relay one by one, and only a rescale ends it. The hub hears every mark either way, so a slot
// that has had a summary needs no other marks. One that relays makes the hub do so, and the hub makes all.
type relaying struct {
	on bool
	// inherited is set if the first release may have run the slot: it was opened with state that no migration has written.
	inherited bool
	// interval is Config.RelayInterval.
	interval window.Time
	// commitBy is when the marks that the open epoch has heard must be committed, if nothing else brings that about.
	commitBy window.Time

	// The rest is the hub's. nextAt is the earliest time for its next summaries, and due is set if the next cut sends them.
	nextAt window.Time
	due    bool
	// owesMove is set if a source without partitions waits for nextAt to be moved up.
	owesMove bool
	// toldTotals is not stored, since to tell them again does no harm. The same holds for summaries.
	toldTotals bool
}

const hub = wire.Hub

// idleIntervals is how many intervals a slot waits before it commits nothing but its having heard marks.
const idleIntervals = 5

// openRelay follows the building of the graph.
func (s *Slot) openRelay() {
	s.relay.commitBy, s.relay.nextAt = window.MaxTime, window.MinTime
	if s.script == nil { // A TestStream takes a pipeline in which nothing is sent for one that is at rest.
		s.relay.interval = window.Time(s.cfg.RelayInterval.Milliseconds())
	}
	if s.relay.on {
		s.alertHub() // A migration drops the earlier alert, if that is unread.
	}
}

func (s *Slot) beginRelaying() {
	if !s.relay.on {
		s.relay.on = true
		s.saveManifest()
		s.alertHub()
		if s.cfg.Slot == hub {
			s.cfg.Log.Info("the slots begin to relay their watermarks through slot 0; the first release of Weir cannot run the application from now on", "slots", s.cfg.Slots)
		}
	}
}

func (s *Slot) alertHub() {
	if s.cfg.Slot != hub {
		s.peers[hub].out.Relay()
	}
	s.dirty = true
}

func (s *Slot) isHub() bool { return s.relay.on && s.cfg.Slot == hub }

// audience returns the slots that this one tells what all must know.
func (s *Slot) audience() []*peer {
	if s.relay.on {
		return s.peers[hub : hub+1]
	}
	return s.peers
}

// hearOfRelay takes a frame that only a slot which relays sends.
func (s *Slot) hearOfRelay(from *peer, f *wire.Frame) error {
	s.beginRelaying()
	if f.Kind == wire.FrameRelay {
		return nil
	} else if from.index != hub || s.cfg.Slot == hub {
		return errors.New("it has what only slot 0 sends, and only to the others")
	} else if f.Kind == wire.FrameTotals {
		return s.hearTotals(from, f.Data)
	}
	op, ok := s.shuffles[f.Edge]
	if !ok {
		return errNoEdge(f.Edge)
	}
	op.tracker.Adopt(f.Summary)
	op.touch()
	return nil
}

func errNoEdge(edge uint32) error {
	return fmt.Errorf("it is for the shuffle edge %08x, which this pipeline does not have", edge)
}

// noteMarks is for a change that is only to the stored watermarks. No other slot and no
// consumer waits for that, and after a crash the inbox brings the same marks again.
func (s *Slot) noteMarks() {
	if s.relay.on && s.relay.interval > 0 {
		s.relay.commitBy = min(s.relay.commitBy, s.wall.Add(idleIntervals*s.relay.interval))
	} else {
		s.dirty = true
	}
}

// putsOffMove reports whether a source without partitions should not be moved up yet. The hub hears every mark,
// and would commit such a move for each. So it moves when it tells the others how far to.
func (s *Slot) putsOffMove() bool {
	early := s.isHub() && s.wall < s.relay.nextAt
	s.relay.owesMove = s.relay.owesMove || early
	return early
}

// advanceRelay must follow the operators' turns.
func (s *Slot) advanceRelay() {
	if !s.relay.on && s.cfg.MayRelay != nil && s.cfg.MayRelay(s.relay.inherited) {
		s.beginRelaying()
	}
	if s.wall >= s.relay.commitBy {
		s.dirty, s.relay.commitBy = true, window.MaxTime
	}
	if !s.isHub() {
		return
	}
	for _, op := range s.shuffles {
		// The final watermark does not wait, so that a job ends as promptly as one with few slots.
		if op.unrelayed && (s.wall >= s.relay.nextAt || op.tracker.LastIn().Finished()) {
			op.unrelayed = !op.tracker.Summary().Equal(op.relayed)
			s.relay.due = s.relay.due || op.unrelayed
		}
	}
	s.dirty = s.dirty || s.relay.due || s.owesTotals()
}

// relayAt is when, by the wall clock, advanceRelay next has something to do.
func (s *Slot) relayAt() window.Time {
	if s.isHub() && !s.relay.due {
		for _, op := range s.shuffles {
			if op.unrelayed || s.relay.owesMove {
				return min(s.relay.commitBy, s.relay.nextAt)
			}
		}
	}
	return s.relay.commitBy
}

// cutRelay sends what the hub has to tell.
func (s *Slot) cutRelay() {
	if s.relay.due {
		for _, n := range s.nodes {
			if op, ok := n.operator.(*shuffle); ok && op.unrelayed {
				op.sendSummary()
			}
		}
		s.relay.nextAt = s.wall.Add(s.relay.interval)
	}
	if s.owesTotals() {
		totals, _ := s.Result()
		encoded := wire.Metrics(totals).Append(nil)
		for _, p := range s.peers[hub+1:] {
			p.out.Totals(encoded)
		}
		s.relay.toldTotals = true
	}
	s.relay.due, s.relay.commitBy = false, window.MaxTime
}

func (op *shuffle) sendSummary() {
	op.unrelayed = false
	summary := op.tracker.Summary()
	if summary.Equal(op.relayed) {
		return
	}
	for _, p := range op.slot.peers[hub+1:] {
		p.out.Summary(op.ID, summary)
	}
	op.relayed, op.slot.spoke = summary, true
}

func (s *Slot) owesTotals() bool { return s.isHub() && !s.relay.toldTotals && s.allFinished() }

// The totals are stored as the metrics of a slot after the last.
func (s *Slot) totalsKey() []byte { return wire.DoneKey{Slot: uint32(s.cfg.Slots)}.Append(nil) }

func (s *Slot) hearTotals(from *peer, last []byte) error {
	value, err := from.assemble(last)
	if err != nil {
		return err
	}
	s.State.Put(s.totalsKey(), append([]byte{}, value...))
	return s.loadTotals()
}

func (s *Slot) loadTotals() error {
	value := s.State.Get(s.totalsKey())
	if value == nil {
		return nil
	}
	totals, err := wire.ParseMetrics(value)
	s.totals = metric.Set(totals)
	return err
}
