// Package jobserver tests the job server through the Job API, with Go workers.
// The other SDKs' tests are in test/portable.
package jobserver

import (
	"testing"

	"github.com/weirstream/weir/test/internal/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
