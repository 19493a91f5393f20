// Package docs tests the manual.
package docs

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func read(t *testing.T, patterns ...string) map[string]string {
	files := map[string]string{}
	for _, pattern := range patterns {
		paths, _ := filepath.Glob(pattern)
		if len(paths) == 0 {
			t.Fatalf("no file matches %s", pattern)
		}
		for _, path := range paths {
			content, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			files[path] = string(content)
		}
	}
	return files
}

// pages lists the manual's pages, also those in folders.
func pages(t *testing.T) (paths []string) {
	err := filepath.WalkDir(".", func(path string, _ fs.DirEntry, err error) error {
		if filepath.Ext(path) == ".md" {
			paths = append(paths, path)
		}
		return err
	})
	if err != nil || len(paths) == 0 {
		t.Fatalf("found the pages %v (%v)", paths, err)
	}
	return paths
}

// manual reads the pages, the README and the other Markdown files beside it.
func manual(t *testing.T) map[string]string { return read(t, append(pages(t), "../*.md")...) }

func squeeze(code string) string { return strings.Join(strings.Fields(code), " ") }

var goBlock = regexp.MustCompile("(?s)```go\n(.*?)```")

func TestEverySnippetCompiles(t *testing.T) {
	var compiled string
	for _, code := range read(t, "../test/snippets/*.go", "../examples/first/main.go") {
		compiled += squeeze(code) + "\n"
	}
	blocks := 0
	for page, text := range manual(t) {
		for _, block := range goBlock.FindAllStringSubmatch(text, -1) {
			blocks++
			for paragraph := range strings.SplitSeq(block[1], "\n\n") {
				if !strings.Contains(compiled, squeeze(paragraph)) {
					t.Errorf("%s has code that test/snippets lacks:\n%s", page, paragraph)
				}
			}
		}
	}
	if blocks == 0 {
		t.Error("the manual has no snippets")
	}
	if out, err := exec.Command("go", "build", "../test/snippets").CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
}

func TestTheFirstPipelinePrintsWhatTheManualSays(t *testing.T) {
	_, shown, _ := strings.Cut(read(t, "start.md")["start.md"], "$ go mod tidy && go run .\n")
	shown, _, _ = strings.Cut(shown, "```")
	out, err := exec.Command("go", "run", "../examples/first").CombinedOutput()
	if err != nil || !slices.Equal(slices.Sorted(strings.Lines(string(out))), slices.Sorted(strings.Lines(shown))) {
		t.Errorf("it printed (%v):\n%s\nand the manual says:\n%s", err, out, shown)
	}
}

// Beam takes over the standard logger, where an error would be one quoted line at level INFO.
func TestTheFirstPipelinePrintsAnErrorAsItIs(t *testing.T) {
	out, err := exec.Command("go", "run", "../examples/first", "--weir_parallelism=-1").CombinedOutput()
	if err == nil || !strings.HasPrefix(string(out), "weir: ") {
		t.Errorf("it printed (%v):\n%s", err, out)
	}
}

var (
	fenced      = regexp.MustCompile("(?s)```.*?```|`[^`\n]*`")
	link        = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)$`)
	punctuation = regexp.MustCompile(`[^a-z0-9 _-]`)
)

func TestEveryLinkLeadsSomewhere(t *testing.T) {
	for page, text := range manual(t) {
		for _, m := range link.FindAllStringSubmatch(fenced.ReplaceAllString(text, "code"), -1) {
			target, anchor := page, m[2]
			if m[1] != "" {
				target = filepath.Join(filepath.Dir(page), m[1])
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %v", page, err)
			} else if anchor != "" && !slices.ContainsFunc(heading.FindAllStringSubmatch(read(t, target)[target], -1), func(h []string) bool {
				return strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(h[1]), ""), " ", "-") == anchor
			}) {
				t.Errorf("%s: %s has no heading %q", page, target, anchor)
			}
		}
	}
}

func TestTheReadmeListsEveryPage(t *testing.T) {
	_, index, _ := strings.Cut(read(t, "../README.md")["../README.md"], "\n## Documentation\n")
	index, _, _ = strings.Cut(index, "\n## ")
	for _, page := range pages(t) {
		if !strings.Contains(index, "](docs/"+filepath.ToSlash(page)+")") {
			t.Errorf("the README's Documentation does not link docs/%s; add a row to the group of its readers", page)
		}
	}
}
