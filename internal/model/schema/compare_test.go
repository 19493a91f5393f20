package schema

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// named calls every struct T, and lets all be lost.
type named struct{ renames map[string]string }

func (named) NameOf(string) string             { return "T" }
func (n named) NewName(_, field string) string { return n.renames[field] }
func (named) Exact() bool                      { return false }
func (named) Drops(string, string) bool        { return true }

func convert(t *testing.T, was, now string, value []byte) ([]byte, error) {
	t.Helper()
	converter, _, ok := Compare(Parse(was), Parse(now), "step", named{})
	if !ok {
		t.Fatalf("%s cannot become %s", was, now)
	}
	return converter.Whole(nil, value)
}

func TestEachDifferenceIsNamed(t *testing.T) {
	const order = "{ID string, Lines []{Item string, Count int32}, Paid *{At int64}, Note string}"
	for want, change := range map[string][2]string{
		`lost: field "ID" of T was string and is now int64`:                 {"ID string", "ID int64"},
		`field "Count" of T was int32 and is now int`:                       {"Count int32", "Count int(int64)"},
		`lost: field "Count" of T was int32 and is now int16`:               {"Count int32", "Count int16"},
		`lost: field "Count" of T was int32 and is now uint64`:              {"Count int32", "Count uint64(int64)"},
		`lost: field "Note" of T was removed`:                               {", Note string", ""},
		`field "Due" of T was added`:                                        {"Note string", "Note string, Due {}"},
		`lost: field "ID" of T was removed; field "Key" of T was added`:     {"ID ", "Key "},
		`field "Note" of T is now called "Remark"`:                          {"Note ", "Remark "},
		`field "Count" of T has moved before "Item"`:                        {"Item string, Count int32", "Count int32, Item string"},
		`lost: field "Lines" of T was []T and is now map[string]T`:          {"[]{", "map[string]{"},
		`lost: field "Paid" of T was *T and is now T`:                       {"*{", "{"},
		`lost: field "Paid" of T was *T and is now time.Time`:               {"*{At int64}", "time.Time({At int64})"},
		`field "At" of T was added; lost: field "Note" of T was removed`:    {"*{At int64}, Note string", "*{At int64, At string}"},
		`lost: field "At" of T was int64 and is now double`:                 {"At int64", "At double"},
		`field "Count" of T was int32 and is now double`:                    {"Count int32", "Count double"},
		`field "Count" of T was int32 and is now shop.Count`:                {"Count int32", "Count shop.Count(int(int64))"},
		`lost: field "Lines" of T was []T and is now []string`:              {"{Item string, Count int32}", "string"},
		`lost: field "Item" of T was string and is now bytes`:               {"Item string", "Item bytes"},
		`lost: field "Note" of T was string and is now what Beam has added`: {"Note string", "Note what Beam has added"},
	} {
		_, found, ok := Compare(Parse(order), Parse(strings.Replace(order, change[0], change[1], 1)), "step", named{map[string]string{"Note": "Remark"}})
		var got []string
		for _, d := range found {
			got = append(got, map[bool]string{true: "lost: "}[d.Field != ""]+d.Text)
		}
		if !ok || strings.Join(got, "; ") != want {
			t.Errorf("got  %s (%v)\nwant %s", strings.Join(got, "; "), ok, want)
		}
	}
}

// extremes returns the least and the greatest number of a type, as read gives them.
func extremes(n number) []uint64 {
	switch n.class {
	case signed:
		return []uint64{uint64(int64(-1) << (n.bits - 1)), 1<<(n.bits-1) - 1}
	case unsigned:
		return []uint64{0, math.MaxUint64 >> (64 - n.bits)}
	default:
		return []uint64{math.Float64bits(-math.MaxFloat32), math.Float64bits(math.SmallestNonzeroFloat32)}
	}
}

func valueOf(n number, u uint64) float64 {
	return [...]float64{signed: float64(int64(u)), unsigned: float64(u), floating: math.Float64frombits(u)}[n.class]
}

func TestAWidenedNumberKeepsItsValue(t *testing.T) {
	widened := 0
	for _, numbers := range []map[string]number{fieldNumbers, coderNumbers} {
		for was, from := range numbers {
			for now, to := range numbers {
				for _, u := range extremes(from) {
					if !from.fitsIn(to) {
						continue
					}
					c := cursor{b: from.append(nil, u, from)}
					c.b = to.append(nil, from.read(&c), from)
					got := to.read(&c)
					if widened++; c.err != nil || len(c.b) > 0 || valueOf(to, got) != valueOf(from, u) || to.class != floating && got != u {
						t.Errorf("%v as %s is %v as %s (%v)", valueOf(from, u), was, valueOf(to, got), now, c.err)
					}
				}
			}
		}
	}
	if widened < 200 {
		t.Errorf("only %d numbers were widened", widened)
	}
}

func TestValuesAreRewrittenByteForByte(t *testing.T) {
	one := binary.BigEndian.AppendUint32(nil, 1)
	for _, c := range []struct {
		name, was, now string
		value, want    []byte
	}{
		{"a new field is nil", "{A int64}", "{B string, A int64}", []byte{1, 0, 7}, []byte{2, 1, 1, 7}},
		{"a nil field stays so", "{A *int64, B bool}", "{B bool, A *int64}", []byte{2, 1, 1, 1}, []byte{2, 1, 2, 1}},
		{"an unexported field is counted", "{_, A *int64, B bool}", "{B bool, A *int64, _, _}", []byte{3, 1, 2, 1}, []byte{4, 1, 14, 1}},
		{"so is one that was not described", "{A int64}", "{A int64, _, B bool}", []byte{2, 0, 7}, []byte{3, 1, 6, 7}},
		{"an item becomes a pointer", "{A []int64}", "{A []*int64}", slices.Concat([]byte{1, 0}, one, []byte{7}), slices.Concat([]byte{1, 0}, one, []byte{1, 7})},
		{"named bytes were described as a list", "{A []byte}", "{A bytes, B bool}", []byte{1, 0, 1, 'x'}, []byte{2, 1, 2, 1, 'x'}},
		{"an int leaves its prefix", "varintz<int>", "varint", []byte{1, 4}, []byte{2}},
		{"an iterable in blocks", "iterable<varintz<int>>", "iterable<varint>", []byte{255, 255, 255, 255, 1, 1, 4, 0}, []byte{255, 255, 255, 255, 1, 2, 0}},
	} {
		if got, err := convert(t, c.was, c.now, c.value); err != nil || !bytes.Equal(got, c.want) {
			t.Errorf("%s: got %v and %v, want %v", c.name, got, err, c.want)
		}
	}
}

func TestWhatCannotBeConvertedIsAnError(t *testing.T) {
	if _, err := convert(t, "{A *int64}", "{A *int64, B bool}", []byte{2, 1, 1, 7}); !errors.Is(err, ErrUnexported) {
		t.Errorf("a nil among fields that are not all described: %v", err)
	}
	if _, err := convert(t, "{A []bool}", "{A [2]bool}", []byte{1, 0, 0, 0, 0, 1, 1}); err == nil || !strings.Contains(err.Error(), "array of 2") {
		t.Errorf("a slice that is too short for its array: %v", err)
	}
	if _, err := convert(t, "{A int64}", "{A int64, B bool}", []byte{1, 0, 7, 7}); !errors.Is(err, ErrMismatch) {
		t.Errorf("a value with a byte too many: %v", err)
	}
}

func TestNoDescriptionAndNoValueCausesAPanic(t *testing.T) {
	words := []string{"{", "}", ", ", "A ", "B ", "_", "int32", "int64", "*", "[]", "[2]", "map[", "]", "kv<", "union<", "shares<", "envelope<", "weir.KV<", ">", "(", ")", "none", "bytes"}
	description := rapid.Map(rapid.SliceOfN(rapid.SampledFrom(words), 0, 14), func(words []string) string { return strings.Join(words, "") })
	rapid.Check(t, func(t *rapid.T) {
		was := description.Draw(t, "was")
		now := strings.Replace(was, "int32", rapid.SampledFrom([]string{"double", "int64, C bool", "*int32"}).Draw(t, "now"), 1)
		value := rapid.SliceOfN(rapid.ByteRange(0, 3), 0, 12).Draw(t, "value")
		converter, found, ok := Compare(Parse(was), Parse(now), "step", named{})
		out, err := converter.Whole(nil, value)
		if short := Parse(now).Short(named{}); was == now && (!ok || len(found) > 0 || err != nil || !bytes.Equal(out, value)) {
			t.Fatalf("%s differs from itself: %v, %v", short, found, err)
		}
	})
}

func TestEachElementOfAJoinsGroupIsConverted(t *testing.T) {
	// Each side has a row of one varint. The right one gains a field, which is written as nil.
	left, right, wider := []byte{LeftSide, 0, 0, 1, 0, 7}, []byte{RightSide, 0, 0, 1, 0, 8}, []byte{RightSide, 0, 0, 2, 1, 2, 8}
	group := func(members ...[]byte) []byte {
		all := []byte{GroupSide, 0, 0}
		for _, member := range members {
			all = slices.Concat(all, []byte{byte(8 + len(member))}, []byte("its time"), member)
		}
		return append([]byte{byte(len(all))}, all...)
	}
	const was, now = "envelope<none, {A int64}, none, {B int64}, none>", "envelope<none, {A int64}, none, {B int64, C string}, none>"
	if got, err := convert(t, was, now, group(right, left, right)); err != nil || !bytes.Equal(got, group(wider, left, wider)) {
		t.Errorf("the group becomes %v: %v", got, err)
	}
	if _, err := convert(t, was, now, group(group()[1:])); !errors.Is(err, ErrMismatch) {
		t.Errorf("a group within a group gives %v", err)
	}
}
