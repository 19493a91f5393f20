package wire

import (
	"bytes"
	"cmp"
	"maps"
	"testing"

	"pgregory.net/rapid"

	"github.com/weirstream/weir/internal/model/metric"
	"github.com/weirstream/weir/internal/model/window"
)

func TestStoredWindowsSortByTheirEndThenTheirStart(t *testing.T) {
	aTime := rapid.Map(rapid.Int64Range(int64(window.MinTime), int64(window.MaxTime)), func(n int64) window.Time { return window.Time(n) })
	rapid.Check(t, func(t *rapid.T) {
		a := window.Window{Start: aTime.Draw(t, "start"), End: aTime.Draw(t, "end")}
		b := window.Window{Start: aTime.Draw(t, "start"), End: rapid.OneOf(rapid.Just(a.End), aTime).Draw(t, "end")}
		r := NewReader(AppendWindow(nil, a))
		if got := r.Window(); got != a {
			t.Fatalf("%v came back as %v", a, got)
		}
		if got := bytes.Compare(AppendWindow(nil, a), AppendWindow(nil, b)); got != cmp.Or(cmp.Compare(a.End, b.End), cmp.Compare(a.Start, b.Start)) {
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
		stored := AppendUserKey(nil, key)
		r := NewReader(stored)
		got, inline := r.UserKey()
		if inline != (size <= 512) || inline && !bytes.Equal(got, key) || r.Err() != nil || r.More() || len(stored) > 514 || seen[string(stored)] {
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

func TestMetricsComeBackWholeOrNotAtAll(t *testing.T) {
	set := metric.Set{
		{Kind: metric.Counter, Step: "a", Namespace: "b", Name: "c"}: {Sum: -1 << 63},
		{Kind: metric.Distribution}:                                  {Count: 1, Sum: 2, Min: -3, Max: 4, At: 1<<63 - 1},
	}
	stored := AppendMetrics(nil, set)
	r := NewReader(stored)
	if got := r.Metrics(); r.Err() != nil || r.More() || !maps.Equal(got, set) {
		t.Errorf("got %v (%v), want %v", got, r.Err(), set)
	}
	for n := range stored {
		r := NewReader(stored[:n])
		if r.Metrics(); r.Err() == nil {
			t.Errorf("the first %d of %d bytes were accepted", n, len(stored))
		}
	}
}
