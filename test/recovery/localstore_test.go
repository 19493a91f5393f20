package recovery

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weirstream/weir/test/internal/harness"
)

func TestADamagedLocalStoreIsRebuilt(t *testing.T) {
	for name, damage := range map[string]func(path string, data []byte) error{
		"flipped bits": func(path string, data []byte) error {
			for i := range data[:len(data)/4] {
				data[i] ^= 0x55
			}
			return os.WriteFile(path, data, 0o600)
		},
		"cut short": func(path string, data []byte) error { return os.Truncate(path, int64(len(data)/2)) },
		"deleted":   func(path string, _ []byte) error { return os.Remove(path) },
	} {
		for part, pattern := range map[string]string{"tables": "*/db/*.sst", "logs": "*/db/logs/*/*"} {
			t.Run(part+"/"+name, func(t *testing.T) {
				harness.EachParallelism(t, func(t *testing.T, j *harness.Job) { requireRebuildAfter(t, j, pattern, damage) })
			})
		}
	}
}

func requireRebuildAfter(t *testing.T, j *harness.Job, pattern string, damage func(path string, data []byte) error) {
	in, out := j.CreateTopic("in", 1), j.CreateTopic("out", 1)
	countWindows(j, in, out, unchanged)
	runUntil := func(done func()) {
		ctx, cancel := context.WithCancel(t.Context())
		go func() {
			defer cancel()
			done()
		}()
		if _, err := j.Try(ctx); err != nil {
			t.Fatal(err)
		}
	}
	in.WriteText(0, "1", "2")
	runUntil(func() { j.AwaitNoLag(in) })

	paths, err := filepath.Glob(filepath.Join(j.Opts.StateDir, pattern))
	if err != nil || len(paths) == 0 {
		t.Fatalf("no file to damage: %v", err)
	}
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err == nil {
			err = damage(path, data)
		}
		if err != nil {
			t.Fatal(err)
		}
	}

	in.WriteText(0, "3", "15")
	runUntil(func() { out.Await(1) })
	out.AwaitText("3 before 10")
	if !strings.Contains(j.Log.String(), "rebuilt from the changelog") {
		t.Error("the log does not mention the rebuild")
	}
}
