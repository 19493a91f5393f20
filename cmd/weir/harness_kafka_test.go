//go:build kafka

package main

import (
	"os"
	"testing"
)

func findBroker(t *testing.T) string {
	addr := os.Getenv("WEIR_TEST_KAFKA")
	if addr == "" {
		t.Fatal("set WEIR_TEST_KAFKA to the address that `scripts/kafka start` prints")
	}
	return addr
}
