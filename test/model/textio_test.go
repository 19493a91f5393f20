package model

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	_ "github.com/apache/beam/sdks/v2/go/pkg/beam/io/filesystem/local"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/io/textio"

	"github.com/weirstream/weir/test/internal/harness"
)

func TestTextioCopiesEveryLineOfEveryFile(t *testing.T) {
	harness.EachParallelism(t, func(t *testing.T, j *harness.Job) {
		dir := t.TempDir()
		var want []string
		for file, count := range []int{30_000, 1, 0} {
			var text strings.Builder
			for i := range count {
				want = append(want, fmt.Sprintf("line %d of file %d", i, file))
				text.WriteString(want[len(want)-1] + "\n")
			}
			if err := os.WriteFile(filepath.Join(dir, fmt.Sprint("in", file)), []byte(text.String()), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		out := filepath.Join(dir, "out")
		textio.Write(j.S, out, textio.Read(j.S, filepath.Join(dir, "in*")))
		j.Run()

		written, err := os.ReadFile(out)
		if err != nil {
			t.Fatal(err)
		}
		got := strings.Split(strings.TrimSuffix(string(written), "\n"), "\n")
		slices.Sort(got)
		slices.Sort(want)
		if !slices.Equal(got, want) {
			t.Errorf("the %d lines written are not the %d lines read", len(got), len(want))
		}
	})
}
