package weir_test

import (
	"reflect"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/weirstream/weir"
)

// These coders are registered after the steps that use their types are declared.
func init() {
	beam.RegisterCoder(reflect.TypeFor[sealed](), encodeSealed, decodeSealed)
	beam.RegisterCoder(reflect.TypeFor[rope](), encodeRope, decodeRope)
}

type sealed struct{ text string }

func encodeSealed(s sealed) []byte    { return []byte(s.text) }
func decodeSealed(data []byte) sealed { return sealed{string(data)} }

type rope struct {
	Text string
	Next *rope
}

func encodeRope(r rope) []byte    { return []byte(r.Text) }
func decodeRope(data []byte) rope { return rope{Text: string(data)} }

type (
	hidden   struct{ ID, secret string } //nolint:unused // It is there to be refused.
	wrapping struct{ Inner []sealed }
	tree     struct{ Children []tree }
	lists    []lists
	loose    struct{ Extra map[string]any }
	stamp    struct{ At time.Time }
	dated    struct {
		stamp
		Tags  map[string][]int
		Until *time.Time
	}
)

func giving[T any](value T) weir.Step[string, T] {
	return weir.MapFn(func(string) (T, error) { return value, nil })
}

var (
	toHidden   = giving(&hidden{})
	toKVHidden = giving(weir.KV[string, hidden]{})
	toWrapping = giving(wrapping{})
	toTree     = giving(tree{})
	toLists    = giving(lists{})
	toLoose    = giving(loose{})
	toMap      = giving(map[string]int{})
	toAny      = giving[any](1)

	noon    = time.Date(2010, 12, 1, 12, 0, 0, 0, time.UTC)
	toDated = giving(dated{stamp{noon}, map[string][]int{"a": {1}}, &noon})
	toRope  = giving(rope{Text: "knot"})
)

func TestTypesThatBeamWouldLoseAreRefused(t *testing.T) {
	j := newJob(t)
	in := start(j, "a")

	wantRefused(t, in, toHidden, "hidden.secret is unexported, so a shuffle would silently empty it; export it, or register a coder")
	wantRefused(t, in, toKVHidden, "hidden.secret is unexported")
	wantRefused(t, in, toWrapping, "wrapping.Inner.text is unexported", "register a coder for weir_test.wrapping")
	wantRefused(t, in, toTree, "tree.Children makes the type recursive")
	wantRefused(t, in, toLists, "lists contains itself")
	wantRefused(t, in, toLoose, "loose.Extra has the type interface {}")
	wantRefused(t, in, toMap, "a bare map cannot be an element; make it a field of a struct")
	wantRefused(t, in, toAny, "interface {}", "register a coder")
	wantPanic(t, func() { start(j, hidden{}) }, "Of[weir_test.hidden]", "hidden.secret is unexported")
}

func TestTypesThatBeamCanEncodePassAndSurviveAShuffle(t *testing.T) {
	j := newJob(t)
	in := start(j, "a")
	dates, _ := collectResult(j, weir.Apply(in, "Dated", toDated).Reshuffle("SpreadDates"))
	ropes, _ := collectResult(j, weir.Apply(in, "Rope", toRope).Reshuffle("SpreadRopes"))
	j.run()

	if got := dates.only(); !got.At.Equal(noon) || !got.Until.Equal(noon) || len(got.Tags["a"]) != 1 {
		t.Errorf("got %+v", got)
	}
	ropes.want(rope{Text: "knot"})
}
