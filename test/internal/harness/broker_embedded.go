//go:build !kafka

package harness

import (
	"testing"

	"github.com/weirstream/weir/internal/kafka/embedded"
)

// findBroker starts a broker that keeps its records under dir, or in memory if that is empty.
func findBroker(t *testing.T, dir string) (addr string, fake *embedded.Broker) {
	fake, err := embedded.Start(dir, 0)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(fake.Close)
	return fake.Addr(), fake
}
