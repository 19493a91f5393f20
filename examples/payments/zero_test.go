//go:build kafka

package main

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/test/faults/check"
	"github.com/weirstream/weir/test/faults/payments"
)

// This test is docs/pending.md. With -v it prints what each command says.
func TestTheDeadLettersOfRealInvoicesAreWorkedDownToZeroOnApacheKafka(t *testing.T) {
	invoices := retailInvoices(t)
	d := &desk{T: t, broker: apacheKafka(t), app: "shop-" + strings.ToLower(rand.Text()[:12])}
	d.example, d.command = buildProgram(t, "."), buildProgram(t, "../../cmd/weir")
	var present, missing []*kgo.Record
	for _, r := range retailRecords(d.app+"-", invoices) {
		if r.Topic == d.app+"-customers" && crc32.ChecksumIEEE(append([]byte("withheld"), r.Key...))%10 == 0 {
			missing = append(missing, r)
		} else {
			present = append(present, r)
		}
	}
	client := fillKafka(t, d.broker, d.app+"-", present)
	d.startCopies(2)
	d.killACopyWhen(func() bool { return d.counted("Customer") > 0 })
	d.dlq("stats")

	d.must(client.ProduceSync(t.Context(), missing...).FirstErr())
	d.awaitRest()
	d.resumeUnderKills("--step", "Customer")
	d.dlq("stats", "--pending")

	d.must(client.ProduceSync(t.Context(), &kgo.Record{Topic: d.app + "-customers", Key: []byte("guest"), Value: []byte(guestRow)}).FirstErr())
	d.awaitRest()
	guests := filepath.Join(t.TempDir(), "guests.jsonl")
	d.must(os.WriteFile(guests, d.editGuests(d.weir("dlq", "list", "--topic", d.app+"-dlq", "--pending", "--step", "Customer", "--json")), 0o600))
	d.resumeUnderKills("--from-file", guests)
	d.dlq("stats", "--pending")

	d.resumeUnderKills("--step", "Settle", "--error-type", "weir.lateError", "--error-type", "weir.unmatchedError")
	d.dlq("stats", "--pending")
	d.discardTheRest()

	// The last spans and minutes close only now, and may add a few letters.
	d.weir("app", "drain", "--application-id", d.app, "--yes")
	d.discardTheRest()
	d.account(len(invoices))
}

const guestRow = `{"country":"Unknown"}`

// desk is the example's copies, and the commands that an operator runs on them.
type desk struct {
	*testing.T
	broker, app, example, command string

	copies    []*exec.Cmd
	stateDirs []string
	kills     int
}

func (d *desk) must(err error) {
	d.Helper()
	if err != nil {
		d.Fatal(err)
	}
}

func (d *desk) startCopies(n int) {
	for i := range n {
		d.copies, d.stateDirs = append(d.copies, nil), append(d.stateDirs, d.TempDir())
		d.start(i)
	}
	d.Cleanup(func() {
		for _, process := range d.copies {
			_ = process.Wait() // The test's context has ended, which kills it.
		}
	})
}

func (d *desk) start(i int) {
	d.copies[i] = exec.CommandContext(d.Context(), d.example, "--topic_prefix="+d.app+"-", "--weir_bootstrap_servers="+d.broker,
		"--weir_application_id="+d.app, "--weir_state_dir="+d.stateDirs[i], "--weir_session_timeout=6s")
	d.copies[i].Stderr = os.Stderr
	d.must(d.copies[i].Start())
}

func (d *desk) await(what string, holds func() bool) {
	d.Helper()
	for deadline := time.Now().Add(4 * time.Minute); !holds(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			d.Fatalf("still waiting for %s", what)
		}
	}
}

// killACopyWhen kills the copies in turn, starts that one again, and waits until the application has caught up.
func (d *desk) killACopyWhen(due func() bool) {
	d.await("the moment to kill a copy", due)
	d.killACopy()
	d.awaitRest()
}

func (d *desk) killACopy() {
	i := d.kills % len(d.copies)
	d.must(d.copies[i].Process.Kill())
	if err := d.copies[i].Wait(); err == nil || !strings.Contains(err.Error(), "killed") {
		d.Fatalf("a copy had ended by itself: %v", err)
	}
	d.kills++
	d.start(i)
}

// awaitRest waits until the live copies have all slots, and two looks in a row find no lag and the same letters.
func (d *desk) awaitRest() {
	last := int64(-1)
	d.await("the application to catch up", func() bool {
		var status struct {
			State     string
			SourceLag *int64 `json:"source_lag"`
			InboxLag  *int64 `json:"inbox_lag"`
			Processes []struct{ PID int }
		}
		output, _ := d.weirCommand(d.Context(), "app", "status", "--application-id", d.app, "--json").Output() // It is unknown at first.
		_ = json.Unmarshal(output, &status)
		dead := slices.ContainsFunc(status.Processes, func(p struct{ PID int }) bool {
			return !slices.ContainsFunc(d.copies, func(c *exec.Cmd) bool { return c.Process.Pid == p.PID })
		})
		before := last
		if last = -1; status.State != "running" || dead || !cmp.Equal(status.SourceLag, new(int64)) || !cmp.Equal(status.InboxLag, new(int64)) {
			return false
		}
		last = d.stats().Letters
		return last == before
	})
}

func (d *desk) weirCommand(ctx context.Context, args ...string) *exec.Cmd {
	return exec.CommandContext(ctx, d.command, append(args, "--bootstrap-servers", d.broker)...)
}

func (d *desk) weir(args ...string) []byte {
	d.Helper()
	var notes strings.Builder
	command := d.weirCommand(d.Context(), args...)
	command.Stderr = &notes
	output, err := command.Output()
	if err != nil {
		d.Fatalf("weir %q: %v\n%s%s", args, err, output, &notes)
	}
	return output
}

func (d *desk) dlq(args ...string) {
	d.Helper()
	output := d.weir(slices.Concat([]string{"dlq"}, args, []string{"--topic", d.app + "-dlq"})...)
	d.Logf("weir dlq %s\n%s", strings.Join(args, " "), bytes.ReplaceAll(output, []byte(d.app), []byte("shop")))
}

type letterStats struct {
	Letters, Pending int64
}

func (d *desk) stats(filters ...string) (s letterStats) {
	d.must(json.Unmarshal(d.weir(append([]string{"dlq", "stats", "--topic", d.app + "-dlq", "--json"}, filters...)...), &s))
	return s
}

func (d *desk) counted(step string) int64 { return d.stats("--step", step).Letters }

// resumeUnderKills kills a slow resume and a copy once elements are flowing. A second resume finishes it while the other copy is killed.
func (d *desk) resumeUnderKills(selection ...string) {
	ctx, killResume := context.WithCancel(d.Context())
	defer killResume()
	before := d.stats().Letters
	// The second resume would otherwise take the letters that have come of the first, too.
	selection = append(selection, "--pending", "--until", time.Now().UTC().Format(time.RFC3339Nano))
	slow := d.weirCommand(ctx, slices.Concat([]string{"dlq", "resume", "--topic", d.app + "-dlq", "--rate", "200"}, selection)...)
	d.must(slow.Start())
	d.await("the first resumed elements to fail again", func() bool { return d.stats().Letters > before })
	d.killACopy()
	killResume()
	if slow.Wait() == nil {
		d.Fatal("the resume had finished before it was killed")
	}
	d.dlq(append([]string{"resume"}, selection...)...)
	d.killACopy()
	d.awaitRest()
}

// editGuests gives each listed order the customer "guest", as the how-to does with jq.
func (d *desk) editGuests(listed []byte) []byte {
	var edited bytes.Buffer
	for line := range bytes.Lines(listed) {
		var letter map[string]any
		d.must(json.Unmarshal(line, &letter))
		input := letter["input_element"].(string)
		if !strings.Contains(input, `"customer":""`) {
			d.Fatalf("this order still has no customer, and is no guest's: %s", input)
		}
		letter["input_element"] = strings.Replace(input, `"customer":""`, `"customer":"guest"`, 1)
		d.must(json.NewEncoder(&edited).Encode(letter))
	}
	return edited.Bytes()
}

func (d *desk) discardTheRest() {
	d.dlq("discard", "--pending", "--step", "Revenue", "--reason", "added to the closed minutes by hand")
	d.dlq("discard", "--pending", "--step", "Settle", "--reason", "handed to the accounts department")
	d.dlq("stats", "--max-pending", "0")
}

// account compares the results with those of a run that had every customer from the start.
func (d *desk) account(invoices int) {
	prefix, brokers := d.app+"-", []string{d.broker}
	input, err := payments.ReadInput(d.Context(), brokers, prefix)
	d.must(err)
	input.Customers = append(input.Customers, &kgo.Record{Key: []byte(""), Value: []byte(guestRow)})
	want, err := payments.Expect(prefix, input)
	d.must(err)

	want.Outputs = []string{"paid", "unpaid"}
	checker, err := check.New(brokers, want)
	d.must(err)
	report, err := checker.Finish(d.Context())
	if d.must(err); !report.Passed() {
		d.Errorf("the results are not the model's:\n%v", report)
	}

	revenue, discarded := map[string]int64{}, map[string]int{}
	d.must(check.Scan(d.Context(), brokers, prefix+"revenue", func(r *kgo.Record) { d.addRevenue(revenue, r.Value, 1) }))
	for _, w := range want.Want["revenue"] {
		d.addRevenue(revenue, []byte(w.Value), -1)
	}
	lateSales, failedOrders := 0, 0
	for line := range bytes.Lines(d.weir("dlq", "list", "--topic", prefix+"dlq", "--json")) {
		var l listedLetter
		switch d.must(json.Unmarshal(line, &l)); {
		case l.Standing != "discarded":
		case l.Step == "Revenue":
			lateSales++
			d.addRevenue(revenue, l.asRevenue(d), 1)
		default:
			discarded[fmt.Sprintf("%s/%d@%d", l.Source.Topic, l.Source.Partition, l.Source.Offset)]++
			if l.Source.Topic == prefix+"orders" {
				failedOrders++
			}
		}
	}
	for of, surplus := range revenue {
		if surplus != 0 {
			d.Errorf("the revenue of %s with its late sales is off by %d", of, surplus)
		}
	}
	wantDiscarded := map[string]int{}
	for source, w := range want.Want["dlq"] {
		wantDiscarded[source] = w.Times
	}
	if diff := cmp.Diff(wantDiscarded, discarded); diff != "" {
		d.Errorf("the discarded letters (-want +got):\n%.2000s", diff)
	}
	paid, unpaid := len(want.Want["paid"]), len(want.Want["unpaid"])
	d.Logf("%d invoices: %d paid, %d unpaid, %d with another amount; %d late for the revenue; %d copies killed", invoices, paid, unpaid, failedOrders, lateSales, d.kills)
	if paid+unpaid+failedOrders != invoices {
		d.Error("not every invoice is accounted for")
	}
}

type listedLetter struct {
	Standing string
	Step     string    `json:"pipeline_step"`
	Input    string    `json:"input_element"`
	Time     time.Time `json:"event_time"`
	Source   struct {
		Topic     string
		Partition int32
		Offset    int64
	}
}

// asRevenue returns what the sale in a letter of the step Revenue would have added.
func (l listedLetter) asRevenue(d *desk) []byte {
	var sale Sale
	d.must(json.Unmarshal([]byte(l.Input), &sale))
	text, err := json.Marshal(Revenue{Minute: l.Time.Truncate(time.Minute), Country: sale.Country, Amount: sale.Amount})
	d.must(err)
	return text
}

func (d *desk) addRevenue(sums map[string]int64, text []byte, sign int64) {
	var r Revenue
	d.must(json.Unmarshal(text, &r))
	sums[r.Minute.UTC().Format(time.RFC3339)+" "+r.Country] += sign * r.Amount
}
