package wire

import (
	"encoding/binary"

	"github.com/weirstream/weir/internal/model/element"
	"github.com/weirstream/weir/internal/model/window"
)

// SessionsKey is the key of the windows that one user's key has, if windows merge:
// Sessions, or MergingWindows if only the SDK can merge them.
type SessionsKey struct {
	Operator uint32
	Key      UserKey
}

// Append appends the key.
func (k SessionsKey) Append(dst []byte) []byte {
	return k.Key.appendTo(SpaceSessions.appendPrefix(dst, k.Operator, k.Key.room()))
}

// ParseSessionsKey reads a SessionsKey.
func ParseSessionsKey(key []byte) (SessionsKey, error) {
	r := NewReader(key)
	k := SessionsKey{r.prefix(SpaceSessions), r.userKey()}
	return k, r.damage("key")
}

// Sessions is a key's session windows.
type Sessions struct {
	// Unlisted counts those that have an OlderSessionKey instead. They all end by UnlistedEnd.
	Unlisted    int64
	UnlistedEnd window.Time
	// Windows are in order, and none overlap.
	Windows []window.Window
}

// Append appends the value.
func (s Sessions) Append(dst []byte) []byte {
	dst = appendVarintTime(binary.AppendVarint(orNew(dst, 8+len(s.Windows)*windowSize), s.Unlisted), s.UnlistedEnd)
	for _, w := range s.Windows {
		dst = appendWindow(dst, w)
	}
	return dst
}

// ParseSessions reads Sessions.
func ParseSessions(value []byte) (Sessions, error) {
	r := NewReader(value)
	s := Sessions{Unlisted: r.Varint(), UnlistedEnd: r.varintTime()}
	for r.More() {
		s.Windows = append(s.Windows, r.window())
	}
	return s, r.damage("sessions")
}

// MergingWindows is a key's windows, if only the SDK can merge them.
type MergingWindows []element.Window

// Append appends the value, which is the windows in Beam's encoding.
func (list MergingWindows) Append(dst []byte, coder element.WindowCoder) []byte {
	for _, w := range list {
		dst = coder.AppendAny(dst, w)
	}
	return dst
}

// ParseMergingWindows reads MergingWindows.
func ParseMergingWindows(value []byte, coder element.WindowCoder) (MergingWindows, error) {
	var list MergingWindows
	for len(value) > 0 {
		w, rest, err := coder.CutAny(value)
		if err != nil {
			return nil, Damaged("windows", err)
		}
		list, value = append(list, w), rest
	}
	return list, nil
}

// OlderSessionKey is a session window for which its key's Sessions had no room. It has no value.
type OlderSessionKey struct {
	Of     SessionsKey
	Window window.Window
}

func (k SessionsKey) appendOlder(dst []byte, rest int) []byte {
	return k.Key.appendTo(SpaceOlderSession.appendPrefix(dst, k.Operator, k.Key.room()+rest))
}

// Older returns the range of the user's key's OlderSessionKeys.
func (k SessionsKey) Older() Timeline { return Timeline{k.appendOlder(nil, 0)} }

// Append appends the key.
func (k OlderSessionKey) Append(dst []byte) []byte {
	return appendWindow(k.Of.appendOlder(dst, windowSize), k.Window)
}

// ParseOlderSessionKey reads an OlderSessionKey.
func ParseOlderSessionKey(key []byte) (OlderSessionKey, error) {
	r := NewReader(key)
	k := OlderSessionKey{SessionsKey{r.prefix(SpaceOlderSession), r.userKey()}, r.window()}
	return k, r.damage("key")
}
