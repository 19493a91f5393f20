// Package prism has the tests that link Prism, which is slow to build: random graphs
// on both runners, and Beam's ptest package, which imports it.
package prism

import (
	"testing"

	"github.com/weirstream/weir/test/internal/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
