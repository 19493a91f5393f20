// Package operations tests what an operator sets and sees: options and flags, the
// status page, Prometheus metrics, the progress bar and `weir app`.
package operations

import (
	"testing"

	"github.com/weirstream/weir/test/internal/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
