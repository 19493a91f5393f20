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

// otherFields makes the program's next build.
var otherFields = map[string][2]string{
	// The release has payments in a shuffle and in input that waits for side inputs.
	"program/steps.go": {
		"User           string\n\tSecond, Amount int\n\tSource         kafkaio.Record",
		"Source kafkaio.Record\nRefunds []struct{ Amount int }\nAmount, Second int\nUser string",
	},
	// A failure has its input as plain bytes, which stay those of the old type.
	"program/describe.go": {"p, err := weir.DecodeInput[payment](f)\n\treturn p.Source, err", "return dlq.KafkaRecord(f)"},
}

// changedProgram is the checkout's program, built with one text replaced in each of some files.
func changedProgram(t *testing.T, edits map[string][2]string) build {
	dir, replaced := t.TempDir(), map[string]string{}
	for name, edit := range edits {
		original, err := filepath.Abs(name)
		check(t, err)
		source, err := os.ReadFile(original)
		check(t, err)
		if !bytes.Contains(source, []byte(edit[0])) {
			t.Fatalf("%s no longer has %q", original, edit[0])
		}
		replaced[original] = filepath.Join(dir, filepath.Base(name))
		check(t, os.WriteFile(replaced[original], bytes.Replace(source, []byte(edit[0]), []byte(edit[1]), 1), 0o600))
	}
	overlay := filepath.Join(dir, "overlay.json")
	text, err := json.Marshal(map[string]map[string]string{"Replace": replaced})
	check(t, err)
	check(t, os.WriteFile(overlay, text, 0o600))
	changed := build{"changed", filepath.Join(dir, "program"), current.weir}
	_, err = output("go", "build", "-overlay", overlay, "-buildvcs=false", "-ldflags=-w", "-o", changed.program, "./program")
	check(t, err)
	return changed
}

func TestAReleasesStateIsMigratedToOtherFieldsAndSlots(t *testing.T) {
	t.Parallel()
	changed, a := changedProgram(t, otherFields), newApplication(t)
	left := a.runReleaseToMidWindow()

	trial := a.launch(changed, left.stateDir, "--weir_parallelism", "7", "--weir_check")
	if <-trial.ended; trial.err == nil || !strings.Contains(trial.contents(trial.stdout), `field "Refunds" of main.payment was added`) {
		t.Errorf("a check without --weir_rescale has ended with %v, and printed:\n%s", trial.err, trial.contents(trial.stdout))
	}

	p := a.start(changed, left.stateDir, "--weir_parallelism", "7", "--weir_rescale")
	a.feed(endSecond)
	a.settle()
	a.requireMetrics(a.stop(p))
	a.requireOutput()

	old := a.launch(released, t.TempDir(), "--weir_parallelism", "0")
	if <-old.ended; old.err == nil || !strings.Contains(old.contents(old.stderr), "format version 2") {
		t.Errorf("the release has ended with %v on migrated state", old.err)
	}
	a.requireOutput()
}
