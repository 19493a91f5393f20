package recovery

import (
	"context"
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/app/admin"
	"github.com/weirstream/weir/internal/app/config"
	"github.com/weirstream/weir/internal/app/launch"
	"github.com/weirstream/weir/internal/gosdk"
	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/kafkaio"
	"github.com/weirstream/weir/test/internal/harness"
	"github.com/weirstream/weir/test/internal/steps"
)

// An invoice as two builds of a program have it.
type (
	oldInvoice struct {
		Note  string
		Lines []oldInvoiceLine
	}
	oldInvoiceLine struct{ Amount int32 }

	invoice struct {
		Lines []invoiceLine
		Paid  bool
	}
	invoiceLine struct {
		Item   string
		Amount int64
	}
)

func init() { steps.Declare(oldInvoice{}, invoice{}, oldInvoiceOf, invoiceOf, describeInvoices) }

func (i oldInvoice) amount() int64 { return int64(i.Lines[0].Amount) }
func (i invoice) amount() int64    { return i.Lines[0].Amount }

// Each record is an invoice of 1 for its key.
func oldInvoiceOf(r kafkaio.Record) (string, oldInvoice) {
	return string(r.Key), oldInvoice{"note", []oldInvoiceLine{{1}}}
}

func invoiceOf(r kafkaio.Record) (string, invoice) {
	return string(r.Key), invoice{Lines: []invoiceLine{{"item", 1}}}
}

func describeInvoices(customer string, next func(*beam.T) bool) kafkaio.Record {
	var total int64
	for i := beam.T(nil); next(&i); {
		total += i.(interface{ amount() int64 }).amount()
	}
	return kafkaio.Record{Value: fmt.Append(nil, customer, "=", total)}
}

// billing adds up each customer's invoices in windows of ten seconds.
type billing struct {
	*harness.Job
	in, out harness.Topic
}

const customers = 12

func newBilling(t *testing.T, slots int) billing {
	j := harness.NewJob(t, slots)
	b := billing{j, j.CreateTopic("in", 3), j.CreateTopic("out", 1)}
	b.build(oldInvoiceOf)
	return b
}

func (b billing) build(parse any) {
	b.NewPipeline()
	records := kafkaio.Read(b.S, b.Cluster(), b.in.Name, kafkaio.EventTime(steps.RecordTime))
	groups := beam.GroupByKey(b.S.Scope("Bill"), steps.Fixed(b.S, 10*time.Second, beam.ParDo(b.S, parse, records)))
	kafkaio.Write(b.S, b.Cluster(), b.out.Name, beam.ParDo(b.S, describeInvoices, groups))
}

// invoiceAll gives every customer an invoice at a second.
func (b billing) invoiceAll(second int) {
	var records []*kgo.Record
	for i := range customers {
		records = append(records, &kgo.Record{Partition: int32(i % 3), Key: fmt.Append(nil, "c", i), Value: fmt.Append(nil, second)})
	}
	b.in.Write(records...)
}

// runOnce lets a copy take one more invoice for every customer, in the first window.
func (b billing) runOnce() {
	b.T.Helper()
	b.invoiceAll(1)
	stop := b.Stream()
	b.AwaitNoLag(b.in)
	stop()
}

func (b billing) requireTotals(total int) {
	b.T.Helper()
	b.invoiceAll(15)
	stop := b.Stream()
	var want []string
	for i := range customers {
		want = append(want, fmt.Sprint("c", i, "=", total))
	}
	b.out.AwaitText(want...)
	stop()
}

// ends has those of both internal topics, by partition.
func (b billing) ends() map[string]int64 {
	listed, err := b.Broker.Admin.ListEndOffsets(b.T.Context(), b.StateTopic(), b.ShuffleTopic())
	if err != nil {
		b.T.Fatal(err)
	}
	ends := map[string]int64{}
	listed.Each(func(o kadm.ListedOffset) { ends[fmt.Sprint(o.Topic, o.Partition)] = o.Offset })
	return ends
}

func (b billing) check() (string, error) {
	b.T.Helper()
	opts, err := config.Options{
		BootstrapServers: b.Opts.BootstrapServers, ApplicationID: b.Opts.ApplicationID, StateDir: b.Opts.StateDir, Logger: b.Opts.Logger,
		Parallelism: b.Opts.Parallelism, Rescale: b.Opts.Rescale, DropState: b.Opts.DropState,
	}.Complete()
	planned, planErr := gosdk.Plan(b.T.Context(), b.P)
	if err != nil || planErr != nil {
		b.T.Fatal(err, planErr)
	}
	var out strings.Builder
	err = launch.Check(b.T.Context(), planned, opts, &out)
	return out.String(), err
}

func requireParts(t *testing.T, text string, parts ...string) {
	t.Helper()
	harness.RequireError(t, fmt.Errorf("%s", text), parts...)
}

func TestAChangedStructKeepsItsStateOnceItsLostFieldIsNamed(t *testing.T) {
	t.Parallel()
	b := newBilling(t, 2)
	b.runOnce()

	b.build(invoiceOf)
	b.Opts.Parallelism, b.Opts.Rescale = 3, true
	before := b.ends()
	b.Fails(`which is unchanged: field "Note" of recovery.invoice was removed, in "Bill": to lose its values, add --weir_drop_state recovery.invoice.Note`)
	if after := b.ends(); !maps.Equal(before, after) {
		t.Errorf("the refused start has changed the topics from %v to %v", before, after)
	}

	b.Opts.Parallelism, b.Opts.DropState = 2, []string{"invoice.Note", "Bill"}
	b.runOnce()
	b.requireTotals(2) // The flags are still there.
	requireParts(t, b.Log.String(), `field \"Amount\" of recovery.invoiceLine was int32 and is now int64`, "drops state")
	if n := strings.Count(b.Log.String(), "migrated the state"); n != 1 {
		t.Errorf("the state was migrated %d times", n)
	}
}

func TestACheckSaysWhatAStartWouldDoAndTouchesNothing(t *testing.T) {
	t.Parallel()
	b := newBilling(t, 2)
	if text, err := b.check(); err != nil || !strings.Contains(text, "A start would create it") || len(b.Broker.Topics(b.Opts.ApplicationID)) != 2 {
		t.Errorf("before the first start: %q, %v, and the topics %v", text, err, b.Broker.Topics(b.Opts.ApplicationID))
	}
	b.invoiceAll(1)
	stop := b.Stream()
	b.AwaitNoLag(b.in)
	if text, err := b.check(); err != nil || !strings.Contains(text, "Keeps the state of:\n  Bill\n") || !strings.Contains(text, "one at a time") {
		t.Errorf("beside a running copy: %q, %v", text, err)
	}
	stop()

	before := b.ends()
	b.build(invoiceOf)
	b.Opts.Parallelism = 5
	text, err := b.check()
	harness.RequireError(t, err, "--weir_drop_state recovery.invoice.Note", "has 2 slots, not 5", "--weir_rescale")
	requireParts(t, text, "Refuses:\n", "would be refused")

	b.Opts.Rescale, b.Opts.DropState = true, []string{"invoice.Note", "Typo"}
	if text, err = b.check(); err != nil {
		t.Fatal(err)
	}
	requireParts(t, text, "the state of 2 slots is spread over 5", `field "Paid" of recovery.invoice was added, in "Bill"`,
		"Drops:\n  field \"Note\"", "no effect:\n  --weir_drop_state Typo\n", "Stop all its copies first")
	if after := b.ends(); !maps.Equal(before, after) {
		t.Errorf("the checks have changed the topics from %v to %v", before, after)
	}
}

func TestCopiesThatStartTogetherRescaleUpAndDownInMidWindow(t *testing.T) {
	t.Parallel()
	b := newBilling(t, 2)
	b.runOnce()
	b.Opts.Rescale = true
	for _, slots := range []int{5, 3} {
		b.Opts.Parallelism = slots
		b.invoiceAll(1)
		ctx, cancel := context.WithCancel(t.Context())
		waits := []func() (beam.PipelineResult, error){b.StartCopy(ctx), b.StartCopy(ctx), b.StartCopy(ctx)}
		b.AwaitNoLag(b.in)
		harness.Eventually(t, "every copy to have a slot, and every slot a copy", func() bool {
			status, err := admin.Describe(ctx, b.Broker.Client, b.Opts.ApplicationID)
			busy := 0
			for _, p := range status.Processes {
				busy += min(len(p.Slots), 1)
			}
			return err == nil && status.State == admin.Running && len(status.Slots) == slots && busy == len(waits)
		})
		cancel()
		for _, wait := range waits {
			if _, err := wait(); err != nil {
				t.Fatal(err)
			}
		}
	}
	if n := strings.Count(b.Log.String(), "migrated the state"); n != 2 {
		t.Errorf("the state was migrated %d times", n)
	}
	b.Opts.Parallelism, b.Opts.Rescale = 0, false // The topics have 5 partitions.
	b.requireTotals(3)
}

func TestTheTransactionOfAKilledMigrationHoldsNoStartUp(t *testing.T) {
	t.Parallel()
	b := newBilling(t, 2)
	b.runOnce()
	for _, slots := range []int{2, 1} { // a rollback, and another attempt
		dead, err := kgo.NewClient(kgo.SeedBrokers(b.Broker.Addr), kgo.TransactionalID(b.Opts.ApplicationID+"-migration"),
			kgo.TransactionTimeout(15*time.Minute), kgo.RecordPartitioner(kgo.ManualPartitioner()))
		if err == nil {
			err = dead.BeginTransaction()
		}
		if err == nil {
			err = dead.ProduceSync(t.Context(), &kgo.Record{Topic: b.StateTopic(), Partition: 1, Key: wire.SlotKey()}).FirstErr()
		}
		if err != nil {
			t.Fatal(err)
		}
		dead.Close()
		b.Opts.Parallelism, b.Opts.Rescale = slots, true
		b.runOnce()
	}
	b.requireTotals(3)
}

func TestARollbackDropsTheSourceThatADeployHasAdded(t *testing.T) {
	t.Parallel()
	b := newBilling(t, 2)
	refunds := b.CreateTopic("refunds", 1)
	refunds.WriteText(0, "1")
	kafkaio.Write(b.S, b.Cluster(), b.CreateTopic("copy", 1).Name, kafkaio.Read(b.S, b.Cluster(), refunds.Name))
	b.invoiceAll(1)
	stop := b.Stream()
	b.AwaitNoLag(b.in)
	b.AwaitNoLag(refunds)
	stop()

	b.build(oldInvoiceOf)
	name := "kafkaio.Read(" + refunds.Name + ")"
	b.Fails("was removed or renamed", "--weir_drop_state '"+name+"'")
	b.Opts.DropState = []string{name}
	b.requireTotals(1)
	if offsets := b.GroupOffsets()[refunds.Name]; len(offsets) > 0 {
		t.Errorf("lag tools still see %v", offsets)
	}
}
