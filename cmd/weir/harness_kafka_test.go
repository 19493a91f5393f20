//go:build kafka

package main

import (
	"os"
	"testing"
	"time"
)

func findBroker(t *testing.T) (addr string, compact func()) {
	addr = os.Getenv("WEIR_TEST_KAFKA")
	if addr == "" {
		t.Fatal("set WEIR_TEST_KAFKA to the address that `scripts/kafka start` prints")
	}
	return addr, func() { time.Sleep(200 * time.Millisecond) } // Its cleaner comes by itself.
}
