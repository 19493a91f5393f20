package kafkaio

import (
	"testing"
	"time"
)

// SetPatience shortens the wait for a lost broker until the test ends.
func SetPatience(t *testing.T, d time.Duration) {
	old := patience
	patience = d
	t.Cleanup(func() { patience = old })
}
