//go:build release

package release

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// changedProgram builds the checkout's program with another payment, which the release's has in a shuffle and in waiting input.
func changedProgram(t *testing.T) build {
	const (
		was = "User           string\n\tSecond, Amount int\n\tSource         kafkaio.Record"
		now = "Source kafkaio.Record\nRefunds []struct{ Amount int }\nAmount, Second int\nUser string"
	)
	dir := t.TempDir()
	original, err := filepath.Abs("program/steps.go")
	check(t, err)
	source, err := os.ReadFile(original)
	check(t, err)
	if !bytes.Contains(source, []byte(was)) {
		t.Fatalf("%s no longer has the fields to change", original)
	}
	edited, overlay := filepath.Join(dir, "steps.go"), filepath.Join(dir, "overlay.json")
	replace, err := json.Marshal(map[string]map[string]string{"Replace": {original: edited}})
	check(t, err)
	check(t, os.WriteFile(edited, bytes.Replace(source, []byte(was), []byte(now), 1), 0o600))
	check(t, os.WriteFile(overlay, replace, 0o600))
	changed := build{"changed", filepath.Join(dir, "program"), current.weir}
	_, err = output("go", "build", "-overlay", overlay, "-buildvcs=false", "-ldflags=-w", "-o", changed.program, "./program")
	check(t, err)
	return changed
}

func TestAReleasesStateIsMigratedToOtherFieldsAndSlots(t *testing.T) {
	t.Parallel()
	changed, a := changedProgram(t), newApplication(t)
	left := a.runReleaseToMidWindow()

	p := a.start(changed, left.stateDir, "--weir_parallelism", "7", "--weir_rescale")
	a.feed(endSecond)
	a.settle()
	a.requireMetrics(a.stop(p))
	a.requireOutput()
	if log := p.contents(p.stderr); !strings.Contains(log, `field \"Refunds\" of main.payment was added`) {
		t.Errorf("the log does not tell of the new field:\n%s", log)
	}

	old := a.launch(released, t.TempDir(), "--weir_parallelism", "0")
	if <-old.ended; old.err == nil || !strings.Contains(old.contents(old.stderr), "format version 2") {
		t.Errorf("the release has ended with %v on migrated state", old.err)
	}
	a.requireOutput()
}
