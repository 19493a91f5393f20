package model

import (
	"bytes"
	"errors"
	"slices"
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/coder"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/mtime"
	beamwindow "github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/runtime/exec"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/typex"
	"pgregory.net/rapid"

	"github.com/weirstream/weir/internal/model/element"
	"github.com/weirstream/weir/internal/model/window"
)

// These tests hold the runner's reading of Beam's encodings against the SDK's.
// They are here because their packages' own tests do not link Beam.

func TestTheEndsOfTimeAreTheSDKs(t *testing.T) {
	got := [...]int64{int64(window.MinTime), int64(window.MaxTime), int64(window.Global.Last())}
	if want := [...]int64{int64(mtime.MinTimestamp), int64(mtime.MaxTimestamp), int64(beamwindow.GlobalWindow{}.MaxTimestamp())}; got != want {
		t.Errorf("got %d, want %d", got, want)
	}
}

var (
	aTime = rapid.Map(rapid.Int64Range(int64(window.MinTime), int64(window.MaxTime)), func(n int64) window.Time { return window.Time(n) })
	aPane = rapid.Custom(func(t *rapid.T) window.Pane {
		p := window.Pane{Timing: window.Timing(rapid.IntRange(0, 3).Draw(t, "timing")), Last: rapid.Bool().Draw(t, "last"), Index: rapid.Int64Range(0, 300).Draw(t, "index")}
		p.First = p.Index == 0
		switch p.Timing {
		case window.Unknown:
			return window.NoFiring
		case window.Early:
			p.NonSpeculativeIndex = -1
		case window.Late:
			p.NonSpeculativeIndex = rapid.Int64Range(0, p.Index).Draw(t, "non-speculative index")
		case window.OnTime:
		}
		return p
	})
)

func TestElementHeadersAgreeWithTheSDK(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		at, pane := aTime.Draw(t, "time"), aPane.Draw(t, "pane")
		ours, theirs := element.GlobalWindows, coder.NewGlobalWindow()
		windows, sdkWindows := []window.Window{window.Global}, beamwindow.SingleGlobalWindow
		if n := rapid.IntRange(0, 3).Draw(t, "interval windows"); n > 0 {
			ours, theirs, windows, sdkWindows = element.IntervalWindows, coder.NewIntervalWindow(), nil, nil
			for range n {
				a, b := aTime.Draw(t, "a"), aTime.Draw(t, "b")
				windows = append(windows, window.Window{Start: min(a, b), End: max(a, b)})
				sdkWindows = append(sdkWindows, beamwindow.IntervalWindow{Start: mtime.Time(min(a, b)), End: mtime.Time(max(a, b))})
			}
		}
		sdkPane := typex.PaneInfo{Timing: typex.PaneTiming(pane.Timing), IsFirst: pane.First, IsLast: pane.Last, Index: pane.Index, NonSpeculativeIndex: pane.NonSpeculativeIndex}
		var header bytes.Buffer
		if err := exec.EncodeWindowedValueHeader(exec.MakeWindowEncoder(theirs), sdkWindows, mtime.Time(at), sdkPane, &header); err != nil {
			t.Fatal(err)
		}

		var e element.Windowed
		err := ours.Parse(append(bytes.Clone(header.Bytes()), "body"...), &e)
		if err != nil || e.Time != at || e.Pane != pane || !slices.Equal(e.Windows, windows) || string(e.Body) != "body" {
			t.Fatalf("parsed %+v (%v)", e, err)
		}
		for n := range header.Len() {
			if err := ours.Parse(header.Bytes()[:n], &e); !errors.Is(err, element.ErrMalformed) {
				t.Fatalf("the first %d bytes of %x gave %v", n, header.Bytes(), err)
			}
		}

		written := bytes.NewReader(ours.AppendHeader(nil, at, windows[0], pane))
		gotWindows, gotTime, gotPane, err := exec.DecodeWindowedValueHeader(exec.MakeWindowDecoder(theirs), written)
		if err != nil || written.Len() > 0 || gotTime != mtime.Time(at) || gotPane != sdkPane || !beamwindow.IsEqualList(gotWindows, sdkWindows[:1]) {
			t.Fatalf("the SDK read %v, %v and %+v (%v)", gotWindows, gotTime, gotPane, err)
		}
	})
}

func TestValuesEndWhereTheSDKsEncodersEndThem(t *testing.T) {
	shape := func(s element.Shape, parts ...*element.Coder) *element.Coder {
		return &element.Coder{Shape: s, Parts: parts}
	}
	rapid.Check(t, func(t *rapid.T) {
		text, number := rapid.String().Draw(t, "text"), rapid.Int64().Draw(t, "number")
		for _, c := range []struct {
			ours   *element.Coder
			theirs *coder.Coder
			value  exec.FullValue
		}{
			{shape(element.Prefixed), coder.NewString(), exec.FullValue{Elm: text}},
			{shape(element.Varint), coder.NewVarInt(), exec.FullValue{Elm: number}},
			{shape(element.Bool), coder.NewBool(), exec.FullValue{Elm: number < 0}},
			{shape(element.Double), coder.NewDouble(), exec.FullValue{Elm: float64(number)}},
			{shape(element.Pair, shape(element.Varint), shape(element.Prefixed)), coder.NewKV([]*coder.Coder{coder.NewVarInt(), coder.NewBytes()}), exec.FullValue{Elm: number, Elm2: []byte(text)}},
			{shape(element.Iterable, shape(element.Prefixed)), coder.NewI(coder.NewString()), exec.FullValue{Elm: slices.Repeat([]string{text}, int(number&3))}},
		} {
			var buf bytes.Buffer
			if err := exec.MakeElementEncoder(c.theirs).Encode(&c.value, &buf); err != nil {
				t.Fatal(err)
			}
			encoded := buf.Bytes()
			if value, rest, err := c.ours.Split(append(bytes.Clone(encoded), "rest"...)); err != nil || !bytes.Equal(value, encoded) || string(rest) != "rest" {
				t.Fatalf("%v: %x is split into %x and %q (%v)", c.theirs, encoded, value, rest, err)
			}
			for n := range encoded {
				if _, _, err := c.ours.Split(encoded[:n]); err == nil {
					t.Fatalf("%v: the first %d bytes of %x were accepted", c.theirs, n, encoded)
				}
			}
		}
	})
}
