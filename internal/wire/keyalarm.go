package wire

import "github.com/weirstream/weir/internal/model/window"

// KeyAlarmFamily is the timer family as which a KeyAlarm fires.
const KeyAlarmFamily = "event time"

// KeyAlarm is the key of a composer step's timer in event time, which has no value. It is in
// the queue of the TimerKeys. The step knows when it is due, so no TimerNameKey leads to it.
type KeyAlarm struct {
	Operator uint32
	Due      window.Time
	// Key is in Beam's encoding.
	Key []byte
}

// keyAlarmMark stands where a TimerKey has the first byte of its id, which no id grows large enough for.
const keyAlarmMark = 'k'

// Append appends the key.
func (k KeyAlarm) Append(dst []byte) []byte {
	dst = append(SpaceTimer.appendPrefix(dst, k.Operator, 1+timeSize+1+len(k.Key)), byte(EventTime))
	return append(append(appendTime(dst, k.Due), keyAlarmMark), k.Key...)
}

// ParseKeyAlarm reports false for any other key of a step's timers. The result aliases key.
func ParseKeyAlarm(key []byte) (KeyAlarm, bool) {
	r := NewReader(key)
	operator, domain, due, mark := r.prefix(SpaceTimer), TimeDomain(r.Byte()), r.time(), r.Byte()
	return KeyAlarm{operator, due, r.Rest()}, r.Err() == nil && domain == EventTime && mark == keyAlarmMark
}
