package wire

import "github.com/weirstream/weir/internal/model/window"

// TimeDomain says which clock a user's timer follows.
type TimeDomain byte

// The time domains.
const (
	EventTime      TimeDomain = 'e'
	ProcessingTime TimeDomain = 'p'
)

// Timeline returns the range of an operator's TimerKeys in the domain.
func (d TimeDomain) Timeline(operator uint32) Timeline {
	return Timeline{append(SpaceTimer.appendPrefix(nil, operator, 1), byte(d))}
}

// TimerKey is the key of a Timer, in a queue by its time. It shares its space
// with AlarmKey, and the operator's kind in the manifest says which a key is.
type TimerKey struct {
	Operator uint32
	Domain   TimeDomain
	Place    TimerPlace
}

// Append appends the key.
func (k TimerKey) Append(dst []byte) []byte {
	return k.Place.Append(append(SpaceTimer.appendPrefix(dst, k.Operator, 1+timeSize+idSize), byte(k.Domain)))
}

// ParseTimerKey reads a TimerKey.
func ParseTimerKey(key []byte) (TimerKey, error) {
	r := NewReader(key)
	k := TimerKey{r.prefix(SpaceTimer), TimeDomain(r.Byte()), TimerPlace{r.time(), r.Uint64()}}
	if k.Domain != EventTime && k.Domain != ProcessingTime {
		r.fail()
	}
	return k, r.damage("key")
}

// Timer is a user's timer.
type Timer struct {
	Family string
	// Data is in Beam's encoding.
	Data []byte
}

// Append appends the value.
func (t Timer) Append(dst []byte) []byte {
	return append(AppendBytes(orNew(dst, 2+len(t.Family)+len(t.Data)), t.Family), t.Data...)
}

// ParseTimer reads a Timer.
func ParseTimer(value []byte) (Timer, error) {
	r := NewReader(value)
	t := Timer{string(r.Bytes()), r.Rest()}
	return t, r.damage("timer")
}

// TimerNameKey is the key of a TimerPlace: what makes a timer that is set again the same timer.
type TimerNameKey struct {
	Operator uint32
	Window   window.Window
	Key      UserKey
	Family   string
	Tag      UserKey
}

// Append appends the key.
func (k *TimerNameKey) Append(dst []byte) []byte {
	dst = SpaceTimerName.appendPrefix(dst, k.Operator, windowSize+k.Key.room()+2+len(k.Family)+k.Tag.room())
	return k.Tag.appendTo(AppendBytes(k.Key.appendTo(appendWindow(dst, k.Window)), k.Family))
}

// ParseTimerNameKey reads a TimerNameKey.
func ParseTimerNameKey(key []byte) (TimerNameKey, error) {
	r := NewReader(key)
	k := TimerNameKey{r.prefix(SpaceTimerName), r.window(), r.userKey(), string(r.Bytes()), r.userKey()}
	return k, r.damage("key")
}

// TimerPlace is a timer's place in its queue. The timer's hold, if it has one, has the same id.
type TimerPlace struct {
	Due window.Time
	ID  uint64
}

// Append appends the value.
func (p TimerPlace) Append(dst []byte) []byte {
	return appendID(appendTime(orNew(dst, timeSize+idSize), p.Due), p.ID)
}

// ParseTimerPlace reads a TimerPlace.
func ParseTimerPlace(value []byte) (TimerPlace, error) {
	r := NewReader(value)
	p := TimerPlace{r.time(), r.Uint64()}
	return p, r.damage("timer")
}
