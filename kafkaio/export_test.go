package kafkaio

import (
	"testing"
	"time"
)

// SetOutageTimeout shortens the wait for a lost broker until the test ends.
func SetOutageTimeout(t *testing.T, d time.Duration) {
	old := outageTimeout
	outageTimeout = d
	t.Cleanup(func() { outageTimeout = old })
}
