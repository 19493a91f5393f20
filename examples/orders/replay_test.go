//go:build kafka

package main

import (
	"context"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
)

// TestFixAndReplayOnApacheKafka is docs/streaming.md, step by step.
func TestFixAndReplayOnApacheKafka(t *testing.T) {
	content := retailOrders(t)
	b := connect(t, apacheKafka(t))
	weir := filepath.Join(t.TempDir(), "weir")
	tool(t, "", "go", "build", "-o", weir, "../../cmd/weir")

	t.Log("1. produce the orders")
	input := b.topic("orders")
	tool(t, content, "kcat", "-b", b.address, "-P", "-t", input, "-X", "sticky.partitioning.linger.ms=0", "-X", "enable.idempotence=true")
	wantEqual(t, b.count(input), 1+541909)

	t.Log("2. run to the end")
	bounded := b.application(input).runToEnd()
	wantEqual(t, bounded.Counts, []string{
		"Parse 541909 541909 0 0", "Enrich 541909 406829 0 135080", "Validate 406829 397884 8905 40", "Revenue: 8911407.904 in 1523",
	})
	wantEqual(t, bounded.Revenue, readFile(t, filepath.Join(data, "revenue.csv")))

	t.Log("3. run without end, and stop at zero lag")
	const lastDay = "2011-12-09" // which nothing closes
	closedDays, _, _ := strings.Cut(bounded.Revenue, lastDay)
	app := b.application(input)
	summary := app.start().stopAtZeroLag()
	first := app.results(summary)
	wantEqual(t, first.Counts[:3], bounded.Counts[:3])
	wantEqual(t, perStep(first.Failures), map[string]int{"Enrich": 135080, "Validate": 40})
	wantEqual(t, len(first.Orders), 397884)
	if !slices.Equal(first.Orders, bounded.Orders) || !slices.Equal(first.Failures, bounded.Failures) {
		t.Error("the endless run and the bounded one differ in their orders or dead letters")
	}
	wantEqual(t, first.Revenue, closedDays)
	wantLine(t, summary, "Late for the revenue: 0 orders")

	t.Log("4. restart with the fix, and replay twice")
	fixed := app.start("--allow_guests")
	b.deleteLater(app.dead + "-replay-ledger")
	for range 2 {
		t.Log(tool(t, "", weir, "dlq", "replay", "--bootstrap-servers", b.address, "--topic", app.dead, "--step", "Enrich"))
		wantEqual(t, b.count(input), 1+541909+135080)
	}

	t.Log("5. count")
	summary = fixed.stopAtZeroLag()
	second := app.results(summary)
	wantEqual(t, second.Counts[:3], []string{"Parse 676989 676989 0 0", "Enrich 676989 541909 0 135080", "Validate 541909 530104 9288 2517"})
	wantEqual(t, len(second.Orders), 530104)
	wantEqual(t, perStep(second.Failures), map[string]int{"Enrich": 135080, "Validate": 2517})
	wantEqual(t, second.Revenue, closedDays)
	wantLine(t, summary, "Late for the revenue: 131212 orders")
	if want, _ := runExample(t, "--input", inputFile(t, content), "--allow_guests"); !slices.Equal(second.Orders, want.Orders) {
		t.Error("the output topic differs from the orders of a batch run with --allow_guests")
	}
}

func wantLine(t *testing.T, summary, line string) {
	t.Helper()
	if !strings.Contains(summary, line+"\n") {
		t.Errorf("the summary has no line %q", line)
	}
}

func perStep(failures []string) map[string]int {
	count := map[string]int{}
	for _, failure := range failures {
		step, _, _ := strings.Cut(failure, ":")
		count[step]++
	}
	return count
}

func tool(t *testing.T, stdin, name string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), name, args...)
	cmd.Stdin = strings.NewReader(stdin)
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v: %.2000s", name, err, output)
	}
	return string(output)
}

// count is the number of committed records, as librdkafka sees them.
func (b broker) count(topic string) int {
	b.t.Helper()
	return strings.Count(tool(b.t, "", "kcat", "-b", b.address, "-C", "-t", topic, "-e", "-q", "-f", `\n`), "\n")
}

// endless is a running process of the example.
type endless struct {
	t              *testing.T
	app            application
	cmd            *exec.Cmd
	stdout, stderr strings.Builder
	exited         context.Context
	err            error
}

func (a application) start(flags ...string) *endless {
	a.t.Helper()
	e := &endless{t: a.t, app: a, cmd: exec.CommandContext(a.t.Context(), os.Args[0], a.flags(flags...)...)}
	e.cmd.Env = append(os.Environ(), asCommand+"=1")
	e.cmd.Stdout, e.cmd.Stderr = &e.stdout, &e.stderr
	must(a.t, e.cmd.Start())
	exited, markExited := context.WithCancel(context.Background())
	e.exited = exited
	go func() {
		e.err = e.cmd.Wait()
		markExited()
	}()
	a.t.Cleanup(func() { <-exited.Done() })
	return e
}

// stopAtZeroLag returns the summary. The orders that are on their way to the
// revenue are in the shuffle topic, so its lag counts too.
func (e *endless) stopAtZeroLag() string {
	e.t.Helper()
	e.awaitConsumed(e.app.input)
	e.awaitConsumed(e.app.id + "-shuffle")
	must(e.t, e.cmd.Process.Signal(syscall.SIGTERM))
	<-e.exited.Done()
	if e.err != nil {
		e.t.Fatalf("after SIGTERM: %v: %.4000s", e.err, &e.stderr)
	}
	e.t.Log("\n", &e.stdout)
	return e.stdout.String()
}

// awaitConsumed waits until the application's group has committed all that is in a topic now.
func (e *endless) awaitConsumed(topic string) {
	e.t.Helper()
	ends, err := e.app.broker.admin.ListEndOffsets(e.t.Context(), topic)
	must(e.t, err)
	must(e.t, ends.Error())
	behind := ends[topic]
	for len(behind) > 0 {
		select {
		case <-e.exited.Done():
			e.t.Fatalf("the example ended by itself: %v: %.4000s", e.err, &e.stderr)
		case <-time.After(100 * time.Millisecond):
		}
		committed, err := e.app.broker.admin.FetchOffsets(e.t.Context(), e.app.id)
		if err != nil {
			continue // the group is not there until the example has joined it
		}
		maps.DeleteFunc(behind, func(partition int32, end kadm.ListedOffset) bool {
			at, _ := committed.Lookup(topic, partition)
			return at.At >= end.Offset
		})
	}
}
