// Package operations tests what an operator sets and sees: options and flags, the
// status page, Prometheus metrics, the progress bar and `weir app`.
package operations

import (
	"os"
	"testing"

	"github.com/weirstream/weir/test/internal/harness"
)

func TestMain(m *testing.M) {
	if config, isProgram := os.LookupEnv(programVariable); isProgram {
		os.Exit(runDeadlyProgram(config))
	}
	harness.Main(m)
}
