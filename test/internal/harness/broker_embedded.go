//go:build !kafka

package harness

import (
	"testing"

	"github.com/weirstream/weir/internal/kafka/embedded"
)

func findBroker(t *testing.T) (addr string, fake *embedded.Broker) {
	fake, err := embedded.Start(t.TempDir(), 0)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(fake.Close)
	return fake.Addr(), fake
}
