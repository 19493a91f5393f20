//go:build kafka

package harness

import (
	"os"
	"testing"

	"github.com/weirstream/weir/internal/kafka/embedded"
)

func findBroker(t *testing.T, _ string) (addr string, fake *embedded.Broker) {
	addr = os.Getenv("WEIR_TEST_KAFKA")
	if addr == "" {
		t.Fatal("set WEIR_TEST_KAFKA to the address that `scripts/kafka start` prints")
	}
	return addr, nil
}
