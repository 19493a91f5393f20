package main

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/text/encoding/unicode"

	"github.com/weirstream/weir/internal/kafka/spec"
)

func (f *fixture) file(content string) string {
	path := filepath.Join(f.TempDir(), "file")
	f.check(os.WriteFile(path, []byte(content), 0o600))
	return path
}

func (f *fixture) values(topic string) (values []string) {
	for _, r := range f.committed(topic) {
		values = append(values, string(r.Key)+"="+string(r.Value))
	}
	return values
}

// asSaved has a text as editors and shells save it.
func asSaved(text string) []string {
	windows := strings.ReplaceAll(text, "\n", "\r\n")
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows)
	return []string{text, strings.TrimSuffix(text, "\n"), text + "\n", "\ufeff" + windows, wide}
}

func TestALetterIsReplayedWithTheValueInAFileHoweverThatWasSaved(t *testing.T) {
	f := newFixture(t)
	var want []string
	for i, content := range asSaved("café\n") {
		f.write(f.failure("Parse", 3*i))
		equal(t, f.replay(counts{Replayed: 1}, "--value-file", f.file(content), "0@"+string(rune('0'+i))).Changed, 1)
		want = append(want, string(f.failure("", 3*i).Source.Key)+"=café")
	}
	f.write(f.failure("Parse", 30))
	for content, cause := range map[string]string{"caf\xe9": "not UTF-8", "\x00\x01\n": "--binary", "\n": "it is empty"} {
		contains(t, f.run(exitFailed, "replay", "0@5", "--value-file", f.file(content)).stderr, cause)
	}
	f.replay(counts{Replayed: 1}, "0@5", "--value-file", f.file("\x00\xff\n"), "--binary")
	equal(t, f.values(f.source), append(want, "key-30=\x00\xff\n"))
	contains(t, f.run(0, "show", "0@0").stdout, "with a correction")
	contains(t, string(f.committed(f.ledger)[0].Value), `"changed":true`)
}

func TestACorrectionThatIsAmbiguousIsAMistakeOfTheCommandLine(t *testing.T) {
	f := newFixture(t)
	for _, flags := range []string{"--value-file x", "--value-file x 0@0 0@1", "--from-file x 0@0", "--binary", "--value-file= 0@0", "--from-file="} {
		f.run(exitUsage, "replay", strings.Fields(flags)...)
		f.run(exitUsage, "resume", strings.Fields(flags)...)
	}
}

func TestAResumedLetterTakesACorrectionInItsStepsForm(t *testing.T) {
	f := newResumable(t)
	f.write(f.ticketed("Parse", 0), f.ticketed("Enrich", 1), f.ticketed("Price", 2))
	f.resume(0, "0@0", "--value-file", f.file("mended\n"))
	f.resume(0, "0@1", "--value-file", f.file("mended\n"))
	contains(t, f.run(exitRefused, "resume", "0@2", "--value-file", f.file("mended\n")).stderr, `the input of step "Price" is written as JSON`)
	equal(t, f.resume(0, "0@2", "--value-file", f.file(`{"a": 1}`)).Changed, 1)
	equal(t, f.sent(), []string{"Parse: itself of mended", "Enrich: input 1 of order-1 as mended", `Price: input 2 of order-2 as {"a": 1}`})
}

func TestTheLettersOfAnEditedListAreSentWithTheirChanges(t *testing.T) {
	shapes := map[string]func(string) []string{
		"as it is saved": asSaved,
		"as an indented array": func(lines string) []string {
			var array bytes.Buffer
			_ = json.Indent(&array, []byte("["+strings.ReplaceAll(strings.TrimSpace(lines), "\n", ",")+"]"), "", "  ")
			return []string{array.String()}
		},
	}
	for name, shape := range shapes {
		for i := range shape("{}\n") {
			t.Run(name, func(t *testing.T) {
				f := newFixture(t)
				binary := f.failure("Parse", 6)
				binary.Source.Value = []byte("\xff")
				f.write(f.failure("Parse", 0), f.failure("Enrich", 0), f.failure("Parse", 3), binary, f.failure("Price", 9))
				lines := strings.SplitAfter(f.run(0, "list", "--json").stdout, "\n")
				lines[1] = strings.Replace(lines[1], `"order-0"`, `"café"`, 1)
				lines[2] = `{"letter":"0@2","source":{"key_base64":"bmV3","value_base64":null}}` + "\n"
				path := f.file(shape(strings.Join(lines[:4], ""))[i])
				equal(t, f.replay(counts{Replayed: 3, Same: 1}, "--from-file", path).Changed, 2)
				f.replay(counts{Already: 4}, "--from-file", path)
				equal(t, f.values(f.source), []string{"key-0=café", "new=", "key-6=\xff"})
			})
		}
	}
}

func TestACorrectedReplayEndsNoLetterThatItWasNotFor(t *testing.T) {
	f := newResumable(t)
	f.write(f.ticketed("Enrich", 0), f.ticketed("Price", 0))
	first := f.file("first")
	f.replay(counts{Replayed: 1}, "0@0", "--value-file", first)
	f.replay(counts{Already: 1}, "0@0", "--value-file", first)
	contains(t, f.run(exitRefused, "replay", "0@0", "--value-file", f.file("second")).stderr, "not with this correction")
	equal(t, f.standings(), []string{"0@0 replayed", "0@1 pending"})
	contains(t, f.run(exitRefused, "replay", "--force").stderr, "0@1: its origin was replayed with a correction")
	equal(t, f.resume(0).Resumed, 1)
	contains(t, f.run(exitRefused, "resume", "0@1", "--value-file", f.file("{}")).stderr, "it was resumed before")
	equal(t, f.values(f.source), []string{"key-0=first"})
}

func TestAnEditedHeaderTakesNothingOfAnother(t *testing.T) {
	f := newFixture(t)
	l := f.failure("Parse", 0)
	l.Source.Headers, l.Input = []spec.Header{{Key: "secret", Value: []byte("s")}, {Key: "trace", Value: []byte("t")}}, "long…[cut to fit]"
	f.write(l)
	contains(t, f.run(exitFailed, "resume", "--from-file", f.file(`{"letter":"0@0","input_element":"Long…[cut to fit]"}`)).stderr, "an input that is cut")
	f.replay(counts{Replayed: 1}, "--from-file", f.file(`{"letter":"0@0","source":{"headers":[{"name":"trace"}]}}`))
	equal(t, f.committed(f.source)[0].Headers[0], kgo.RecordHeader{Key: "trace"})
}

func TestAMistakeInAnEditedListIsNamedAndNothingIsSent(t *testing.T) {
	f := newFixture(t)
	binary := f.failure("Parse", 2)
	binary.Source.Value = []byte("\xff")
	f.write(f.failure("Parse", 0), f.failure("Parse", 1), binary, f.failure("Enrich", 0))
	const good = `{"letter":"0@0","origin_element":"good"}` + "\n\n"
	for line, want := range map[string]string{
		`{"letter":"0@1",}`:                           "line 3: it is not a letter",
		`{"letter":"0@1"`:                             "line 3: the file ends within",
		`{"letter":"0@1"}]`:                           "brackets do not match",
		`{"origin_element":"x"}`:                      "names no letter",
		`{"letter":"0@0"}`:                            "on line 1 too",
		`{"letter":"1@7"}`:                            "line 3: topic " + f.dlq + " has no letter 1@7",
		`{"letter":"0@1","origin":"x"}`:               `line 3, letter 0@1: json: unknown field "origin"`,
		`{"letter":"0@1","pipeline_step":"Enrich"}`:   "check --topic",
		`{"letter":"0@1","source":{"offset":9}}`:      "cannot be edited",
		`{"letter":"0@1","origin_element":null}`:      "make source.value_base64 null",
		`{"letter":"0@2","origin_element":"\ufffd!"}`: "edit source.value_base64",
		`{"letter":"0@3","origin_element":"other"}`:   "a different correction",
		`{"letter":"0@1","origin_element":"x","source":{"value_base64":"eQ=="}}`: "both edited",
	} {
		contains(t, f.run(exitFailed, "replay", "--from-file", f.file(good+line)).stderr, want, "nothing was sent")
	}
	contains(t, f.run(exitFailed, "replay", "--from-file", f.file("\n")).stderr, "it has no letter")
	equal(t, f.exists(f.ledger), false)
}

func TestAnEditThatACommandWouldNotSendIsRefused(t *testing.T) {
	f := newResumable(t)
	f.write(f.ticketed("Parse", 0), f.ticketed("Enrich", 1))
	inputs := f.file(`{"letter":"0@0","input_element":"x"} {"letter":"0@1","input_element":"y"}`)
	origins := f.file(`{"letter":"0@0","origin_element":"x"} {"letter":"0@1","origin_element":"y"}`)
	f.replay(counts{Refused: 2}, "--from-file", inputs)
	contains(t, f.run(exitRefused, "resume", "--from-file", origins).stderr, "0@1: the correction does not apply", "edit input_element")
	f.resume(0, "--from-file", inputs, "--pending")
	equal(t, f.sent(), []string{"Parse: itself of x", "Enrich: input 1 of order-1 as y"})
}
