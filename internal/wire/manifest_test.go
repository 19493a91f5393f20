package wire

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

const storedManifest = `{"version":1,"slots":4,"steps":{"Sum":{"kind":"GroupByKey","coder":"kv","windowing":"global"}}}`

func manifestOf(t *testing.T, text string) Manifest {
	t.Helper()
	m, err := ParseManifest([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func TestAnUnchangedManifestHasTheSameBytesAndNoConflict(t *testing.T) {
	m := manifestOf(t, storedManifest)
	if got := string(m.Encode()); got != storedManifest || len(m.Conflicts(m)) > 0 {
		t.Errorf("got %s with the conflicts %q", got, m.Conflicts(m))
	}
}

func TestEachChangeThatWouldMisreadTheStateIsNamed(t *testing.T) {
	for want, change := range map[string][2]string{
		"by 4 slots, not 2":                           {`"slots":4`, `"slots":2`},
		`"Sum" was removed or renamed`:                {"Sum", "Total"},
		`"Sum'1" differs from "Sum" only by a number`: {"Sum", "Sum'1"},
		"is now a Shuffle":                            {"GroupByKey", "Shuffle"},
		"was kv and is now row":                       {"kv", "row"},
		"was global and is now fixed(1s)":             {"global", "fixed(1s)"},
	} {
		now := manifestOf(t, strings.Replace(storedManifest, change[0], change[1], 1))
		if got := strings.Join(now.Conflicts(manifestOf(t, storedManifest)), "; "); !strings.Contains(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestAChangedStructIsNamedByItsFieldsOnceForAllSteps(t *testing.T) {
	const line, order = "{Item string, Count int64}", "{ID string, Lines []{Item string, Count int64}, Paid *{At int64}, Note string}"
	manifest := func(order string) Manifest {
		return Manifest{Steps: map[string]Step{
			"Group": {Coder: "kv<string_utf8, " + order + ">"}, "Group (shuffle)": {Coder: "kv<string_utf8, " + order + ">"},
			"Spread": {Coder: "kv<" + order + ", " + order + ">"}, "Other": {Coder: "varint"},
		}}
	}
	for want, change := range map[string][2]string{
		`field "ID" of shop.Order was string and is now int64`:                         {"ID string", "ID int64"},
		`field "Count" of shop.Line was int64 and is now *int64`:                       {"Count int64", "Count *int64"},
		`field "Note" of shop.Order was removed`:                                       {", Note string", ""},
		`field "Due" of shop.Order was added`:                                          {"Note string", "Note string, Due {}"},
		`field "ID" of shop.Order was removed and field "Key" of shop.Order was added`: {"ID ", "Key "},
		`field "Count" of shop.Line has moved before "Item"`:                           {line, "{Count int64, Item string}"},
		`field "At" of field "Paid" of shop.Order was int64 and is now string`:         {"At int64", "At string"},
		`field "Lines" of shop.Order was []shop.Line and is now map[string]shop.Line`:  {"[]{", "map[string]{"},
		`field "Paid" of shop.Order was *{At …} and is now bool`:                       {"*{At int64}", "bool"},
	} {
		changed := strings.Replace(order, change[0], change[1], 1)
		now := manifest(changed)
		now.TypeNames = map[string]string{changed: "shop.Order", strings.Replace(line, change[0], change[1], 1): "shop.Line"}
		want += `, which changes the coder of "Group", "Spread"`
		if got := strings.Join(now.Conflicts(manifest(order)), "; "); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
		if !bytes.Equal(now.Encode(), manifest(changed).Encode()) {
			t.Errorf("the names are stored: %s", now.Encode())
		}
	}
}

func TestAStructThatIsWhollyChangedGivesAShortRefusal(t *testing.T) {
	manifest := func(prefix string) Manifest {
		fields := make([]string, 500)
		for i := range fields {
			fields[i] = fmt.Sprint(prefix, i, " string")
		}
		return Manifest{Steps: map[string]Step{"Keep": {Cells: map[string]string{"state seen": "bag {" + strings.Join(fields, ", ") + "}"}}}}
	}
	got := strings.Join(manifest("New").Conflicts(manifest("Old")), "; ")
	if len(got) > 600 || !strings.HasSuffix(got, `990 more fields differ, which changes the state seen of "Keep"`) {
		t.Errorf("got %s", got)
	}
}

func TestAnyTwoDescriptionsThatDifferAreAConflict(t *testing.T) {
	description := rapid.StringOfN(rapid.SampledFrom([]rune("{{}}, ab")), 0, 12, -1)
	rapid.Check(t, func(t *rapid.T) {
		was, now := description.Draw(t, "was"), description.Draw(t, "now")
		got := Manifest{Steps: map[string]Step{"S": {Coder: now}}}.Conflicts(Manifest{Steps: map[string]Step{"S": {Coder: was}}})
		if (len(got) == 0) != (was == now) {
			t.Fatalf("got %q", got)
		}
	})
}

func TestANewerManifestIsRefusedWhateverItsShape(t *testing.T) {
	for _, text := range []string{strings.Replace(storedManifest, `"version":1`, `"version":99`, 1), `{"slots":[4],"steps":"many","version":99}`} {
		if _, err := ParseManifest([]byte(text)); err == nil || !strings.Contains(err.Error(), "format version 99") {
			t.Errorf("%s: got %v", text, err)
		}
	}
}
