//go:build !kafka

package main

import (
	"testing"

	"github.com/weirstream/weir/internal/kafka/embedded"
)

func findBroker(t *testing.T) (addr string, compact func()) {
	broker, err := embedded.Start(t.TempDir(), 0)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(broker.Close)
	return broker.Addr(), broker.Compact
}
