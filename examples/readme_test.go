// Package examples tests what the README promises of the examples.
package examples

import (
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// Either of these adds hundreds of packages to a newcomer's first build.
var heavy = []string{"github.com/apache/beam/sdks/v2/go/pkg/beam/runners/prism", "cloud.google.com/"}

func TestTheReadmesFirstRunLinksNeitherPrismNorGoogleCloud(t *testing.T) {
	readme, err := os.ReadFile("../README.md")
	if err != nil {
		t.Fatal(err)
	}
	command := regexp.MustCompile(`go run (\./\S+)`).FindStringSubmatch(string(readme))
	if command == nil {
		t.Fatal("the README has no go run command")
	}
	out, err := exec.Command("go", "list", "-C", "..", "-deps", command[1]).CombinedOutput()
	linked := strings.Fields(string(out))
	if err != nil || !slices.Contains(linked, "github.com/weirstream/weir/runner") {
		t.Fatalf("`%s` does not link the runner (%v):\n%s", command[0], err, out)
	}
	for _, prefix := range heavy {
		if i := slices.IndexFunc(linked, func(path string) bool { return strings.HasPrefix(path, prefix) }); i >= 0 {
			t.Errorf("`%s` links %s", command[0], linked[i])
		}
	}
}
