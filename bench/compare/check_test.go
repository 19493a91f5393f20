//go:build linux

package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
)

// account enters records written as key=value, or as a bare key for a null value, and expects a=1 and b=2.
func account(updates bool, records string) *ledger {
	l := newLedger(updates, valueOf)
	l.want.add([]byte("a"), []byte("1"))
	l.want.add([]byte("b"), []byte("2"))
	for offset, text := range strings.Fields(records) {
		key, value, ok := strings.Cut(text, "=")
		r := &kgo.Record{Key: []byte(key), Offset: int64(offset)}
		if ok {
			r.Value = []byte(value)
		}
		l.enter(r)
	}
	return l
}

func TestOnlyTheExpectedRecordsPass(t *testing.T) {
	for _, c := range []struct {
		records              string
		asResults, asUpdates bool
	}{
		{"b=2 a=1", true, true},
		{"", false, false},
		{"a=1", false, false},
		{"a=1 a=1", false, false},
		{"a=1 b=3", false, false},
		{"a=2 b=1", false, false},
		{"a=1 =b2", false, false},
		{"a=1 b=2 c=3", false, false},
		{"a=1 b=2 b=4", false, false},
		{"a=1 b=2 b", false, false},
		{"a=1 b=2 b=2", false, true},
		{"a=0 b=2 a=1", false, true},
		{"c=3 a=1 c b=2", false, true},
	} {
		for updates, right := range map[bool]bool{false: c.asResults, true: c.asUpdates} {
			l := account(updates, c.records)
			if err := l.got.check("topic", l.want); (err == nil) != right {
				t.Errorf("%q, as updates %v: the check gave %v", c.records, updates, err)
			}
		}
	}
}

func TestAnUpdateThatChangesNothingIsNotWaitedFor(t *testing.T) {
	if l := account(true, "a=1 b=2 b=2 a=1"); l.needed[0] != 2 || l.read[0] != 4 {
		t.Errorf("needed %v and read %v, want 2 and 4 in the first partition", l.needed, l.read)
	}
}

func TestEveryPartOfALetterIsChecked(t *testing.T) {
	want := string(expectedLetter(orderLine{text: []byte("line"), step: "Parse", message: "bad"}, 7, 1000))
	letter := &kgo.Record{Value: []byte("line")}
	for _, header := range strings.Split(want, "\n")[1:] {
		key, value, _ := strings.Cut(header, "=")
		letter.Headers = append(letter.Headers, kgo.RecordHeader{Key: key, Value: []byte(value)})
	}
	content := letterContent("run-")
	if got := string(content(letter)); got != want {
		t.Fatalf("a right letter gave\n%s\nwant\n%s", got, want)
	}
	for i, h := range letter.Headers {
		letter.Headers[i].Value = nil
		if len(h.Value) == 0 {
			letter.Headers[i].Value = []byte("x")
		}
		if string(content(letter)) == want {
			t.Errorf("a wrong %s passed", h.Key)
		}
		letter.Headers[i] = h
	}
	letter.Value = nil
	if string(content(letter)) == want {
		t.Error("a letter without its origin passed")
	}
}

func TestOnlyTheExpectedFilePasses(t *testing.T) {
	const right = `{"pipeline_step":"Parse","origin_element":"line"}` + "\n"
	file := outputFile{name: "failures", content: stepAndOrigin}
	file.want.add([]byte("Parse"), []byte("line"))
	dir := t.TempDir()
	for _, text := range []string{right, "", right + right, right[1:], strings.Replace(right, "Parse", "Enrich", 1)} {
		if err := os.WriteFile(filepath.Join(dir, file.name), []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
		if err := file.check(dir); (err == nil) != (text == right) {
			t.Errorf("%q: the check gave %v", text, err)
		}
	}
}
