package wire

import (
	"bytes"
	"cmp"
	"errors"
	"testing"

	"pgregory.net/rapid"

	"github.com/weirstream/weir/internal/model/window"
)

func TestStoredWindowsSortByTheirEndThenTheirStart(t *testing.T) {
	aTime := rapid.Map(rapid.Int64Range(int64(window.MinTime), int64(window.MaxTime)), func(n int64) window.Time { return window.Time(n) })
	rapid.Check(t, func(t *rapid.T) {
		a := window.Window{Start: aTime.Draw(t, "start"), End: aTime.Draw(t, "end")}
		b := window.Window{Start: aTime.Draw(t, "start"), End: rapid.OneOf(rapid.Just(a.End), aTime).Draw(t, "end")}
		r := NewReader(appendWindow(nil, a))
		if got := r.window(); got != a {
			t.Fatalf("%v came back as %v", a, got)
		}
		if got := bytes.Compare(appendWindow(nil, a), appendWindow(nil, b)); got != cmp.Or(cmp.Compare(a.End, b.End), cmp.Compare(a.Start, b.Start)) {
			t.Fatalf("%v and %v compare as %d", a, b, got)
		}
	})
}

func TestAfterBoundsExactlyTheKeysWithAPrefix(t *testing.T) {
	aKey := rapid.Map(rapid.SliceOfN(rapid.SampledFrom([]byte{0, 1, 0xfe, 0xff}), 0, 3), func(b []byte) []byte { return append([]byte("G"), b...) })
	rapid.Check(t, func(t *rapid.T) {
		prefix, key := aKey.Draw(t, "prefix"), aKey.Draw(t, "key")
		end := After(prefix)
		if inRange := bytes.Compare(prefix, key) <= 0 && bytes.Compare(key, end) < 0; inRange != bytes.HasPrefix(key, prefix) {
			t.Fatalf("%x in [%x, %x): %t", key, prefix, end, inRange)
		}
	})
}

func TestAUserKeyIsKeptIfShortAndDigestedIfLong(t *testing.T) {
	seen := map[string]bool{}
	for _, size := range []int{0, 1, 512, 513, 1 << 20} {
		key := bytes.Repeat([]byte("k"), size)
		stored := UserKey{Bytes: key}.appendTo(nil)
		r := NewReader(stored)
		parsed := r.userKey()
		got, inline := parsed.Or(LongKey(key)), !parsed.IsDigest
		if inline != (size <= 512) || !bytes.Equal(got, key) || r.Err() != nil || r.More() || len(stored) > 514 || seen[string(stored)] {
			t.Errorf("a key of %d bytes is stored in %d, and read as %d (in line: %t; %v)", size, len(stored), len(got), inline, r.Err())
		}
		seen[string(stored)] = true
	}
}

func TestAChangeTellsAnEmptyValueFromADeletion(t *testing.T) {
	if value, err := ParseChange([]byte("G"), AppendChange(nil, nil)); err != nil || value == nil || len(value) > 0 {
		t.Errorf("an empty value is read as %#v (%v)", value, err)
	}
	if value, err := ParseChange([]byte("G"), nil); err != nil || value != nil {
		t.Errorf("a deletion is read as %#v (%v)", value, err)
	}
}

func TestAForeignStateRecordIsRefused(t *testing.T) {
	for _, record := range [][2]string{{"", "\x01"}, {"0", "\x01"}, {"G", ""}, {"G", "\x02"}} {
		if _, err := ParseChange([]byte(record[0]), []byte(record[1])); err == nil {
			t.Errorf("%q was accepted", record)
		}
	}
}

func TestATimelineHasExactlyItsKeysFromATimeOn(t *testing.T) {
	sessions := SessionsKey{op, aKey}
	ending := func(end window.Time) window.Window { return window.Window{Start: window.MinTime, End: end} }
	lines := map[string]struct {
		Timeline
		key func(window.Time) []byte
	}{
		"holds":        {SpaceHold.Timeline(op), func(at window.Time) []byte { return HoldKey{op, at, 7}.Append(nil) }},
		"other holds":  {SpaceHold.Timeline(op + 1), func(at window.Time) []byte { return HoldKey{op + 1, at, 0}.Append(nil) }},
		"groups":       {SpaceGroup.Timeline(op), func(at window.Time) []byte { return GroupKey{op, ending(at), aKey}.Append(nil) }},
		"event time":   {EventTime.Timeline(op), func(at window.Time) []byte { return TimerKey{op, EventTime, TimerPlace{at, 7}}.Append(nil) }},
		"the clock":    {ProcessingTime.Timeline(op), func(at window.Time) []byte { return TimerKey{op, ProcessingTime, TimerPlace{at, 7}}.Append(nil) }},
		"old sessions": {sessions.Older(), func(at window.Time) []byte { return OlderSessionKey{sessions, ending(at)}.Append(nil) }},
	}
	for name, line := range lines {
		lo, hi := line.From(0)
		for other, keys := range lines {
			for _, at := range []window.Time{window.MinTime, -1, 0, window.MaxTime} {
				key := keys.key(at)
				if inside := bytes.Compare(lo, key) <= 0 && bytes.Compare(key, hi) < 0; inside != (other == name && at >= 0) {
					t.Errorf("the key of %s at %d is among %s from 0: %t", other, at, name, inside)
				}
				if got, err := keys.TimeOf(key); got != at || err != nil {
					t.Errorf("the key of %s at %d has the time %d (%v)", other, at, got, err)
				}
			}
		}
		if _, err := line.TimeOf(lo[:len(lo)-1]); !errors.Is(err, ErrTruncated) {
			t.Errorf("a cut key of %s gives the error %v", name, err)
		}
	}
}

func TestTheKeysWithinAWindowOrACellContinueItsPrefixWithAUserKey(t *testing.T) {
	side, _ := SpaceSide.Timeline(op).Window(aWindow)
	cell := CellKey{op, window.Global, aDigest, "n", true, aKey}
	entries, _ := cell.Entries()
	for name, c := range map[string]struct{ prefix, key []byte }{
		"a side input": {side, SideKey{op, aWindow, true, aKey}.Append(nil)},
		"a map":        {entries, cell.Append(nil)},
	} {
		if got, err := UserKeyAfter(c.prefix, c.key); !bytes.HasPrefix(c.key, c.prefix) || string(got.Bytes) != "ab" || err != nil {
			t.Errorf("in %s, %q has %q after %q (%v)", name, c.key, got.Bytes, c.prefix, err)
		}
	}
}
