package stored

import (
	"testing"

	"github.com/weirstream/weir/internal/engine/bundle"
	"github.com/weirstream/weir/internal/model/element"
	"github.com/weirstream/weir/internal/model/window"
	"github.com/weirstream/weir/internal/state"
	"github.com/weirstream/weir/internal/wire"
)

func TestAnAlarmIsOneEntryThatFiresAsATimer(t *testing.T) {
	f := newFixture(t)
	timers := NewTimers(f.view, &f.ids, operator, element.GlobalWindows, &element.Coder{Shape: element.Prefixed}, nil)
	key := []byte("\x01k")
	timers.MoveAlarm(bundle.AlarmMove{Key: key, From: bundle.NoAlarm, To: 9})
	timers.MoveAlarm(bundle.AlarmMove{Key: key, From: 9, To: 5})
	f.wantSpaces("T")

	take := func(through window.Time) (taken []Timer) {
		_, err := timers.Event.Run(through, func() bool { return false }, func(e state.Entry) (bool, error) {
			timer, err := timers.Read(e)
			timers.Remove(&timer)
			taken = append(taken, timer)
			return true, err
		})
		must(t, err)
		return taken
	}
	if early := take(5); len(early) > 0 || timers.Hold() != 5 {
		t.Fatalf("before the watermark has passed it, %d fired and the hold is %d", len(early), timers.Hold())
	}
	for range 2 { // The second time it has been put back.
		fired := take(20)
		if len(fired) != 1 {
			t.Fatalf("%d timers fired", len(fired))
		}
		if got := fired[0]; got.Encoded.Family != wire.KeyAlarmFamily || string(got.Key) != string(key) || got.Fire != 5 || got.Hold != 5 || got.Window != window.Global {
			t.Fatalf("the timer is %+v", got)
		}
		f.wantSpaces("")
		timers.Restore(&fired[0])
	}
	timers.MoveAlarm(bundle.AlarmMove{Key: key, From: 5, To: bundle.NoAlarm})
	f.wantSpaces("")
}
