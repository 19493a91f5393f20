package element

import (
	"bytes"
	"testing"

	"github.com/weirstream/weir/internal/model/window"
)

// coderOf reads a tree of coders, parents first.
func coderOf(shapes []byte) (*Coder, []byte) {
	if len(shapes) == 0 {
		return &Coder{}, nil
	}
	c, rest := &Coder{Shape: Shape(shapes[0]) % (Empty + 1)}, shapes[1:]
	c.Parts = make([]*Coder, map[Shape]int{Pair: 2, Iterable: 1, Nullable: 1}[c.Shape])
	for i := range c.Parts {
		c.Parts[i], rest = coderOf(rest)
	}
	return c, rest
}

func FuzzAValueEndsWhereItsCoderSays(f *testing.F) {
	pairs := []byte{byte(Pair), byte(Prefixed), byte(Iterable), byte(Nullable), byte(Varint)}
	f.Add(pairs, append(AppendCount([]byte("\x01k"), 2), 0, 1, 7, 'x'))
	f.Add(pairs, AppendToken([]byte("\x01k"), []byte("token")))
	f.Add([]byte{byte(Iterable), byte(Empty)}, AppendCount(nil, 1<<31-1))
	f.Fuzz(func(t *testing.T, shapes, b []byte) {
		if token, ok := Token(b); ok && !bytes.HasSuffix(b, token) {
			t.Fatalf("%x has the token %x", b, token)
		}
		c, _ := coderOf(shapes)
		value, rest, err := c.Split(b)
		if err != nil {
			return
		}
		if again, none, err := c.Split(value); len(value)+len(rest) != len(b) || err != nil || len(none) > 0 || !bytes.Equal(again, value) {
			t.Fatalf("the value %x depends on the %x that follows (%v)", value, rest, err)
		}
		if len(value) == 0 {
			return
		}
		if _, _, err := c.Split(value[:len(value)-1]); err == nil {
			t.Fatalf("%x is a value even without its last byte", value)
		}
	})
}

func coderOfWindows(intervals bool) WindowCoder {
	if intervals {
		return IntervalWindows
	}
	return GlobalWindows
}

func FuzzAnElementIsReadOrRefused(f *testing.F) {
	f.Add(false, append(GlobalWindows.AppendHeader(nil, 5, window.Global, window.NoFiring), "body"...))
	f.Add(true, IntervalWindows.AppendHeader(nil, -5, window.Window{Start: -10}, window.Pane{Timing: window.Late, Index: 3, NonSpeculativeIndex: 1}))
	f.Fuzz(func(t *testing.T, intervals bool, b []byte) {
		var e, again Windowed
		c := coderOfWindows(intervals)
		if c.Parse(b, &e) != nil {
			return
		}
		if len(e.Windows) > len(b) || !bytes.HasSuffix(b, e.Body) {
			t.Fatalf("%x was read as %+v", b, e)
		}
		if e.Pane.Timing == window.Unknown { // Beam writes no indexes for such a pane.
			e.Pane.Index, e.Pane.NonSpeculativeIndex = 0, 0
		}
		// The engine writes an element again for each of its windows.
		for _, w := range e.Windows {
			err := c.Parse(c.AppendHeader(nil, e.Time, w, e.Pane), &again)
			if err != nil || again.Time != e.Time || again.Windows[0] != w || again.Pane != e.Pane || len(again.Body) > 0 {
				t.Fatalf("%+v came back as %+v (%v)", e, again, err)
			}
		}
	})
}

func FuzzATimerIsReadOrRefused(f *testing.F) {
	head := IntervalWindows.AppendWindow(AppendCount([]byte("\x01k\x03tag"), 1), window.Window{End: 10})
	f.Add(true, appendPane(AppendTime(AppendTime(append(bytes.Clone(head), 0), 9), 8), window.NoFiring))
	f.Add(true, append(head, 1))
	f.Fuzz(func(t *testing.T, intervals bool, b []byte) {
		timer, err := coderOfWindows(intervals).ParseTimer(&Coder{}, b)
		if err != nil {
			return
		}
		times := AppendTime(AppendTime(nil, timer.Fire), timer.Hold)
		if !bytes.HasPrefix(b, append(bytes.Clone(timer.Key), timer.Tag...)) || !timer.Clear && !bytes.Contains(b, times) {
			t.Fatalf("%x was read as %+v", b, timer)
		}
		// An SDK would read what follows as another timer.
		if _, err := coderOfWindows(intervals).ParseTimer(&Coder{}, append(bytes.Clone(b), 0)); err == nil {
			t.Fatalf("%x is a timer even with a byte more", b)
		}
	})
}
