package wire

import (
	"strings"
	"testing"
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

func TestANewerManifestIsRefusedWhateverItsShape(t *testing.T) {
	for _, text := range []string{strings.Replace(storedManifest, `"version":1`, `"version":99`, 1), `{"slots":[4],"steps":"many","version":99}`} {
		if _, err := ParseManifest([]byte(text)); err == nil || !strings.Contains(err.Error(), "format version 99") {
			t.Errorf("%s: got %v", text, err)
		}
	}
}
