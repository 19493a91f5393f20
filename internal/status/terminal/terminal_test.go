package terminal

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/mattn/go-runewidth"
	"pgregory.net/rapid"
)

func TestEscapeLeavesOnlyWhatCanBeSeen(t *testing.T) {
	for text, want := range map[string]string{
		`café 日本 "a\b"`:      `café 日本 "a\b"`,
		"\x1b[0m\r\n\t\x7f":  `\x1b[0m\r\n\t\x7f`,
		"\u009b\x9b\ufffd":   `\u009b\x9b` + "\ufffd",
		"\u202e\u2067\u2028": `\u202e\u2067\u2028`,
	} {
		if got := Escape(text); got != want {
			t.Errorf("Escape(%q) = %s, want %s", text, got, want)
		}
	}
}

func TestEscapedJSONHasTheSameValue(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.String().Draw(t, "text")
		encoded, _ := json.Marshal(text)
		escaped := EscapeJSON(string(encoded))
		var got string
		if err := json.Unmarshal([]byte(escaped), &got); err != nil || got != text || strings.ContainsFunc(escaped, unsafe) {
			t.Fatalf("%s decodes to %q, %v", escaped, got, err)
		}
	})
}

func TestPanesFitTheWidthAndLoseNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		width := rapid.IntRange(2, 150).Draw(t, "width")
		text := rapid.StringOfN(rapid.SampledFrom([]rune("xx 日\n\x1b")), 0, 300, -1).Draw(t, "text")
		got := SideBySide(width, Pane{"A", text}, Pane{"B", "b"}, Pane{"C", "c"})
		for line := range strings.SplitSeq(got, "\n") {
			if runewidth.StringWidth(line) > width {
				t.Fatalf("%q is wider than %d", line, width)
			}
		}
		if strings.Count(got, "日") != strings.Count(text, "日") || strings.Count(got, "x") != strings.Count(Escape(text), "x") {
			t.Fatalf("text was lost:\n%s", got)
		}
	})
}

func TestATableAlignsByColumnsOnTheScreen(t *testing.T) {
	table := Table{Width: 20, Right: []int{1}}
	table.Add("日本", Count(1234567), "a long line")
	table.Add("a", Count(-100), "b")
	if got, want := table.Page()+table.Page(), "日本  1,234,567  a …\na          -100  b\n"; got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestABarIsDrawnOnlyOnATerminal(t *testing.T) {
	var out strings.Builder
	for _, width := range []int{Width(&out), 80} {
		bar := Bar{Out: &out, Width: width}
		bar.Set("Reading", 1, 2)
		bar.Clear()
	}
	if want := eraseLine + "Reading " + strings.Repeat("█", 15) + strings.Repeat("░", 15) + "  50%" + eraseLine; out.String() != want {
		t.Errorf("got %q, want %q", out.String(), want)
	}
}
