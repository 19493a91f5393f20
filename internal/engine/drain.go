package engine

import "github.com/weirstream/weir/internal/wire"

// A drain ends the slot's input where it is: Kafka sources and a TestStream finish, and restrictions
// are truncated. The final watermark does the rest, as it does in a bounded job. So the slots need
// not agree on a moment, and each begins when it hears the request.

// Draining reports whether the slot has heard of a drain. That stays so once it has finished.
func (s *Slot) Draining() bool { return s.draining }

func (s *Slot) beginDrain() {
	if s.draining {
		return
	}
	s.draining = true
	s.State.Put(wire.DrainKey(), wire.DrainValue())
	s.saveManifest()
	s.logDrain()
}

func (s *Slot) logDrain() {
	if s.draining && !s.announced {
		s.cfg.Log.Info("draining: the slot reads no more input, and will finish", "slot", s.cfg.Slot)
	}
}

// stopped reports whether a drain has ended the read. A table goes on, since elements that are on their way may need its rows.
func (op *Source) stopped() bool { return op.slot.draining && op.load == nil }
