package weir_test

import (
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/log"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/testing/ptest"

	_ "github.com/weirstream/weir/runner"
)

// TestMain is the one place that chooses the runner. Every pipeline goes through
// ptest, so `go test . --runner=NAME` runs them all on any runner imported here.
func TestMain(m *testing.M) {
	log.LogLevel = "warn"
	ptest.MainWithDefault(m, "prism")
}
