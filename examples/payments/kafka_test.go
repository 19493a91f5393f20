//go:build kafka

package main

import (
	"context"
	"crypto/rand"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/test/faults/check"
	"github.com/weirstream/weir/test/faults/payments"
)

func apacheKafka(t *testing.T) string {
	broker := os.Getenv("WEIR_TEST_KAFKA")
	if broker == "" {
		t.Fatal("set WEIR_TEST_KAFKA to the address that `scripts/kafka start` prints")
	}
	return broker
}

func buildProgram(t *testing.T, dir string) string {
	binary := filepath.Join(t.TempDir(), "program")
	if output, err := exec.Command("go", "build", "-ldflags=-s -w", "-o", binary, dir).CombinedOutput(); err != nil {
		t.Fatalf("building %s: %v\n%s", dir, err, output)
	}
	return binary
}

func TestRealInvoicesAgreeWithTheModelOnApacheKafka(t *testing.T) {
	broker, invoices := apacheKafka(t), retailInvoices(t)
	binary := buildProgram(t, ".")
	for _, slots := range []string{"1", "4"} {
		t.Run("slots="+slots, func(t *testing.T) {
			app := "payments-" + strings.ToLower(rand.Text()[:12])
			prefix := app + "-"
			fillKafka(t, broker, prefix, retailRecords(prefix, invoices))
			run := exec.CommandContext(t.Context(), binary, "--stop_at_end", "--topic_prefix="+prefix, "--weir_parallelism="+slots,
				"--weir_bootstrap_servers="+broker, "--weir_application_id="+app, "--weir_state_dir="+t.TempDir())
			if output, err := run.CombinedOutput(); err != nil {
				t.Fatalf("the example failed: %v\n%s", err, output)
			}
			report := checkOnKafka(t, broker, prefix)
			t.Logf("%d invoices:\n%v", len(invoices), report)
			if !report.Passed() {
				t.Error("the results are not the model's")
			}
		})
	}
}

// fillKafka creates the example's topics, and removes all with the prefix when the test ends.
func fillKafka(t *testing.T, broker, prefix string, records []*kgo.Record) *kgo.Client {
	t.Helper()
	client, err := kgo.NewClient(kgo.SeedBrokers(broker), kgo.RecordPartitioner(kgo.ManualPartitioner()))
	if err != nil {
		t.Fatal(err)
	}
	admin := kadm.NewClient(client)
	partitions := map[string]int32{"customers": payments.CustomerPartitions, "orders": payments.OrderPartitions, "payments": payments.PaymentPartitions}
	topics := []string{prefix + "state", prefix + "shuffle", prefix + "resume", prefix + "dlq-replay-ledger"}
	t.Cleanup(func() {
		defer client.Close()
		if _, err := admin.DeleteTopics(context.Background(), topics...); err != nil {
			t.Error(err)
		}
	})
	for _, name := range slices.Concat([]string{"customers", "orders", "payments"}, payments.Outputs) {
		topics = append(topics, prefix+name)
		_, created := admin.CreateTopic(t.Context(), max(partitions[name], 1), -1, nil, prefix+name)
		err = errors.Join(err, created)
	}
	if err = errors.Join(err, client.ProduceSync(t.Context(), records...).FirstErr()); err != nil {
		t.Fatal(err)
	}
	return client
}

func checkOnKafka(t *testing.T, broker, prefix string) check.Report {
	t.Helper()
	input, err := payments.ReadInput(t.Context(), []string{broker}, prefix)
	if err != nil {
		t.Fatal(err)
	}
	expected, err := payments.Expect(prefix, input)
	if err != nil {
		t.Fatal(err)
	}
	checker, err := check.New([]string{broker}, expected)
	if err != nil {
		t.Fatal(err)
	}
	report, err := checker.Finish(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return report
}
