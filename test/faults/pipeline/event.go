//go:build !revised

package pipeline

// event is what the shuffles, the backlogs and the balances' bags store. The build tag revised gives it other fields.
type event struct {
	ID, Account int64
	// Length is that of its line. No result has it, since a rollback cannot keep a field that was widened.
	Length int32
	Amount int64
	// At is the event time, and Alarm the wall-clock time of an alarm or 0. Both are in milliseconds.
	At, Alarm int64
}

func (e *event) describe(line string) { e.Length = int32(len(line)) }
