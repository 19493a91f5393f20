package gosdk

import (
	"bytes"
	"context"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/coder"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/runtime/exec"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/typex"
)

func TestACodecHasTheSDKsBytesAndRefusesPartOfThem(t *testing.T) {
	for _, c := range []struct {
		coder  *coder.Coder
		values []any
	}{
		{coder.NewVarInt(), []any{int64(0), int64(300), int64(-1), int64(math.MinInt64), int64(math.MaxInt64)}},
		{coder.NewString(), []any{"", "é", strings.Repeat("x", 200)}},
		{coder.NewDouble(), []any{0.0, -1.5}},
	} {
		codec := newCodec(c.coder)
		for _, v := range c.values {
			var want bytes.Buffer
			if err := exec.MakeElementEncoder(c.coder).Encode(&exec.FullValue{Elm: v}, &want); err != nil {
				t.Fatal(err)
			}
			if got, err := codec.append([]byte("<"), v); err != nil || string(got) != "<"+want.String() {
				t.Errorf("%v was appended as %q (%v), want %q", v, got, err, want.Bytes())
			}
			if got, rest, err := codec.read([]byte(want.String() + ">")); err != nil || !reflect.DeepEqual(got, v) || string(rest) != ">" {
				t.Errorf("%v was read as %v, leaving %q (%v)", v, got, rest, err)
			}
			for n := range want.Len() {
				if _, _, err := codec.read(want.Bytes()[:n]); err == nil {
					t.Errorf("the first %d bytes of %v were accepted", n, v)
				}
			}
		}
	}
}

// lastWindows is the node after a window assignment.
type lastWindows struct {
	exec.Node
	windows []typex.Window
}

func (l *lastWindows) ProcessElement(_ context.Context, e *exec.FullValue, _ ...exec.ReStream) error {
	l.windows = slices.Clone(e.Windows)
	return nil
}

func TestTheAssignerGivesTheSDKsWindows(t *testing.T) {
	const ms = time.Millisecond
	for _, fn := range []*window.Fn{
		window.NewGlobalWindows(), window.NewFixedWindows(10 * ms), window.NewSessions(10 * ms),
		window.NewSlidingWindows(5*ms, 15*ms), window.NewSlidingWindows(4*ms, 10*ms),
	} {
		t.Run(fn.String(), func(t *testing.T) {
			var want, got lastWindows
			units := []exec.Node{&exec.WindowInto{Fn: fn, Out: &want}, newAssigner(&exec.WindowInto{Fn: fn, Out: &got})}
			random, at := rand.New(rand.NewPCG(1, 2)), typex.EventTime(0)
			for range 2000 {
				// Neighbours are close in time, and on both sides of 1970.
				at = min(max(at+typex.EventTime(random.IntN(9)-4), -30), 30)
				for _, unit := range units {
					if err := unit.ProcessElement(t.Context(), &exec.FullValue{Timestamp: at, Windows: window.SingleGlobalWindow}); err != nil {
						t.Fatal(err)
					}
				}
				if !slices.Equal(got.windows, want.windows) {
					t.Fatalf("at %d ms got %v, want %v", int64(at), got.windows, want.windows)
				}
			}
		})
	}
}

func TestAPrivateFieldIsReachedOnlyByItsNameAndType(t *testing.T) {
	owner := &struct{ count int }{}
	if p := fieldPointer[int](owner, "count"); p != &owner.count {
		t.Errorf("got %p, want %p", p, &owner.count)
	}
	for name, found := range map[string]bool{
		"another name":     fieldPointer[int](owner, "total") != nil,
		"another type":     fieldPointer[int64](owner, "count") != nil,
		"a copy":           fieldPointer[int](*owner, "count") != nil,
		"no owner":         fieldPointer[int](nil, "count") != nil,
		"a pointer to nil": fieldPointer[int]((*struct{ count int })(nil), "count") != nil,
	} {
		if found {
			t.Errorf("a field was found in spite of %s", name)
		}
	}
}
