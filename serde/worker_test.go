package serde_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// boot is what Prism starts, with --id='ID' and --provision_endpoint=ADDRESS.
const boot = `#!/bin/sh
touch "$0.started"
endpoint=${2#--provision_endpoint=}
exec %q --worker --id="$(echo "${1#--id=}" | tr -d "'")" --logging_endpoint="$endpoint" --control_endpoint="$endpoint"
`

func TestTheStepsRunOnPrismWithAWorkerInAnotherProcess(t *testing.T) {
	self, err := os.Executable()
	script := filepath.Join(t.TempDir(), "boot")
	if err == nil {
		err = os.WriteFile(script, fmt.Appendf(nil, boot, self), 0o700)
	}
	if err != nil {
		t.Fatal(err)
	}
	out, err := exec.CommandContext(t.Context(), self, "-test.run=^TestElementsPassThroughEveryFormat$", "-test.timeout=5m", "--runner=prism",
		"--environment_type=process", fmt.Sprintf(`--environment_config={"command": %q}`, script), "--worker_binary="+script).CombinedOutput()
	if _, notStarted := os.Stat(script + ".started"); err != nil || notStarted != nil {
		t.Errorf("got %v and %v:\n%s", err, notStarted, out)
	}
}
