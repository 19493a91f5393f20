// Package recovery tests a job's life on Kafka: restarts, upgrades, several copies,
// failed commits, its internal topics, and the topics that it reads and writes.
package recovery

import (
	"testing"

	"github.com/weirstream/weir/test/internal/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
