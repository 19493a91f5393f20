package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	// manyOrders take three transactions, each of 2,000 origins and as many ledger entries.
	manyOrders       = 5000
	firstTransaction = 2000
	// The first record of the second transaction is about to be sent.
	secondBegun = 2*2*firstTransaction + 1
	// The broker has all records of the second transaction, but not its commit.
	secondWritten = 2 * 4 * firstTransaction

	stallVariable = "WEIR_TEST_STALL"
)

// stall holds up the client for a call, after a number of events. A record has two: it is buffered, and acknowledged.
type stall struct {
	after  int64
	call   func()
	events atomic.Int64
}

func (s *stall) OnProduceRecordUnbuffered(r *kgo.Record, _ error) { s.OnProduceRecordBuffered(r) }

func (s *stall) OnProduceRecordBuffered(*kgo.Record) {
	if s.events.Add(1) == s.after {
		s.call()
	}
}

func runHooked(ctx context.Context, hook kgo.Hook, args []string) outcome {
	var stdout, stderr strings.Builder
	a := newApp(&stdout, &stderr)
	a.clientOptions = []kgo.Opt{kgo.WithHooks(hook)}
	status := a.main(ctx, args)
	return outcome{status, stdout.String(), stderr.String()}
}

// TestMain lets the test binary be the command, as a process that waits to be killed.
func TestMain(m *testing.M) {
	if os.Getenv(stallVariable) == "" {
		os.Exit(m.Run())
	}
	o := runHooked(context.Background(), &stall{after: secondWritten, call: func() {
		fmt.Println("stalled")
		_, _ = io.Copy(io.Discard, os.Stdin)
		os.Exit(1) // The test is gone.
	}}, os.Args[1:])
	fmt.Printf("ended: %+v\n", o)
}

func (f *fixture) writeMany() (orders []int) {
	var records []*kgo.Record
	for n := range manyOrders {
		orders, records = append(orders, n), append(records, f.record(f.failure("Enrich", n), int32(n%2)))
	}
	f.produce(records...)
	return orders
}

func TestASecondReplaySendsNothing(t *testing.T) {
	f := newFixture(t)
	orders := f.writeMany()
	f.replay(counts{Replayed: manyOrders})
	f.replay(counts{Already: manyOrders})
	f.wantOrders(f.source, orders...)
}

func (f *fixture) killInSecondTransaction(command string) {
	child := exec.CommandContext(f.Context(), os.Args[0], f.args(command)...)
	child.Env = append(os.Environ(), stallVariable+"=1")
	_, err := child.StdinPipe()
	f.check(err)
	stdout, err := child.StdoutPipe()
	f.check(err)
	f.check(child.Start())
	said, _ := bufio.NewReader(stdout).ReadString('\n')
	equal(f.T, said, "stalled\n")
	f.check(child.Process.Kill())
	if child.Wait() == nil {
		f.Fatal("the process was not killed")
	}
}

func TestAReplayKilledInATransactionIsFinishedByTheNext(t *testing.T) {
	f := newFixture(t)
	orders := f.writeMany()
	f.killInSecondTransaction("replay")
	f.replay(counts{Replayed: manyOrders - firstTransaction, Already: firstTransaction})
	f.wantOrders(f.source, orders...)
}

func TestANewerReplayFencesAnOlderOne(t *testing.T) {
	for name, after := range map[string]int64{"before it writes": secondBegun, "before it commits": secondWritten} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			orders := f.writeMany()
			var newer outcome
			older := runHooked(t.Context(), &stall{after: after, call: func() { newer = weir(t.Context(), f.args("replay")...) }}, f.args("replay"))

			contains(t, newer.stdout, "3,000  replayed to", "2,000  already replayed")
			equal(t, older.status, exitFailed)
			contains(t, older.stderr, "stopped after replaying 2,000 records", "another replay with the same ledger has started")
			f.wantOrders(f.source, orders...)
		})
	}
}

func TestReplaysStartedTogetherSendNothingTwice(t *testing.T) {
	const runs = 3
	f := newFixture(t)
	orders := f.writeMany()
	outcomes := make(chan outcome)
	for range runs {
		go func() { outcomes <- weir(t.Context(), f.args("replay")...) }()
	}
	for range runs {
		if o := <-outcomes; o.status != 0 && !strings.Contains(o.stderr, "another replay") {
			t.Errorf("a replay failed, and not because it was fenced: %s", o.stderr)
		}
	}
	f.run(0, "replay")
	f.wantOrders(f.source, orders...)
}

func TestAnInterruptedReplayCommitsItsTransactionAndSaysHowFarItCame(t *testing.T) {
	f := newFixture(t)
	orders := f.writeMany()
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	o := runHooked(ctx, &stall{after: secondBegun, call: interrupt}, f.args("replay"))
	equal(t, o.status, exitInterrupted)
	contains(t, o.stderr, "stopped after replaying 4,000 records")

	f.replay(counts{Replayed: 1000, Already: 4000})
	f.wantOrders(f.source, orders...)
}
