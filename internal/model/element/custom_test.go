package element

import (
	"bytes"
	"testing"

	"github.com/weirstream/weir/internal/model/window"
)

// State keys have a custom window's start, so it must never change.
func TestACustomWindowHasItsEndAndAFixedStart(t *testing.T) {
	red, black := append(AppendTime(nil, 9999), "\x03red"...), append(AppendTime(nil, 9999), "\x05black"...)
	elem := bytes.Join([][]byte{AppendCount(AppendTime(nil, 5), 2), red, black, {0x0f}, []byte("body")}, nil)
	var e Windowed
	if err := CustomWindows.Parse(elem, &e); err != nil {
		t.Fatal(err)
	}
	if want := (window.Window{Start: -5560581143432920652, End: 10000}); e.Windows[0] != want || e.Windows[1] == want || e.Windows[1].End != want.End {
		t.Errorf("the windows are %#v, want %#v and another with that end", e.Windows, want)
	}
	alone := append(CustomWindows.AppendAnyHeader(nil, e.Time, e.Window(1), e.Pane), e.Body...)
	if want := bytes.Join([][]byte{AppendCount(AppendTime(nil, 5), 1), black, {0x0f}, []byte("body")}, nil); !bytes.Equal(alone, want) {
		t.Errorf("in its second window alone the element is %q, want %q", alone, want)
	}
	for cut := range len(elem) - len("body") {
		if CustomWindows.Parse(elem[:cut], &e) == nil {
			t.Errorf("the first %d bytes passed for an element", cut)
		}
	}
}
