//go:build kafka

package main

import (
	"crypto/rand"
	"os"
	"testing"
)

func apacheKafka(t *testing.T) string {
	t.Helper()
	broker := os.Getenv("WEIR_TEST_KAFKA")
	if broker == "" {
		t.Fatal("set WEIR_TEST_KAFKA to the address that `scripts/kafka start` prints")
	}
	return broker
}

func TestOnApacheKafka(t *testing.T) {
	broker := apacheKafka(t)
	want, _ := runExample(t, "--runner=prism")

	for _, slots := range []string{"1", "4"} {
		flags := func() []string {
			return []string{
				"--runner=weir",
				"--weir_bootstrap_servers=" + broker,
				"--weir_application_id=orders-" + rand.Text(),
				"--weir_parallelism=" + slots,
			}
		}
		t.Run("sample/slots="+slots, func(t *testing.T) {
			got, _ := runExample(t, append(flags(), "--input", inputFile(t, sample))...)
			wantEqual(t, got, want)
		})
		t.Run("retail/slots="+slots, func(t *testing.T) { checkOnlineRetail(t, flags) })
	}
}
