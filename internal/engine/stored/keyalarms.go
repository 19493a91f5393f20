package stored

import (
	"github.com/weirstream/weir/internal/engine/bundle"
	"github.com/weirstream/weir/internal/model/element"
	"github.com/weirstream/weir/internal/wire"
)

// MoveAlarm sets or clears a key's alarm, without a read.
//
// After a deploy that changes a step's times, the step is wrong about when its alarm was due. The
// old one then stays until it fires, which only makes the step look at the key once more. If a new
// one has just its time, the view may miss its deletion, and it fires again after a restart, with the same effect.
func (ts *Timers) MoveAlarm(move bundle.AlarmMove) {
	if move.From != bundle.NoAlarm {
		ts.key = wire.KeyAlarm{Operator: ts.operator, Due: move.From.Add(1), Key: move.Key}.Append(ts.key[:0])
		ts.state.Delete(ts.key)
	}
	if move.To != bundle.NoAlarm {
		ts.key = wire.KeyAlarm{Operator: ts.operator, Due: move.To.Add(1), Key: move.Key}.Append(ts.key[:0])
		ts.state.Insert(ts.key, nil)
		ts.Event.Note(move.To.Add(1))
	}
}

// TimerOf returns the timer as which an alarm fires.
func TimerOf(alarm wire.KeyAlarm) wire.Timer {
	return wire.Timer{Family: wire.KeyAlarmFamily, Data: element.GlobalTimer(alarm.Key, alarm.Due-1)}
}
