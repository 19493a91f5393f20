//go:build release

package release

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
)

const slots = 4

// application is one application id of the program, with its topics and its input so far.
type application struct {
	t                      *testing.T
	broker                 *broker
	id                     string
	input, output, letters string
	slots                  int
	model                  model
	running                []*process
}

func newApplication(t *testing.T) *application {
	b, id := newBroker(t), "release-"+rand.Text()[:8]
	return &application{
		t: t, broker: b, id: id, slots: slots, model: model{now: -1},
		input: b.createTopic(id+"-in", partitions), output: b.createTopic(id+"-out", 1), letters: b.createTopic(id+"-dlq", 2),
	}
}

// feed writes the payments up to a second, and moves the watermark half a second past it.
func (a *application) feed(until int) {
	a.t.Helper()
	var records []*kgo.Record
	for second := a.model.now + 1; second <= min(until, lastSecond); second++ {
		for _, p := range paymentsAt(second) {
			a.model.payments, records = append(a.model.payments, p), append(records, p.record)
		}
	}
	for partition := range int32(partitions) {
		records = append(records, &kgo.Record{Partition: partition, Value: fmt.Appendf(nil, "%d.5", until)})
	}
	for _, r := range records {
		r.Topic = a.input
	}
	check(a.t, a.broker.client.ProduceSync(a.t.Context(), records...).FirstErr())
	a.model.now = until
}

// await is the function of that name, but gives up when a copy has ended.
func (a *application) await(unmet func() error) {
	a.t.Helper()
	await(a.t, func() error {
		a.t.Helper()
		for _, p := range a.running {
			p.requireRunning()
		}
		return unmet()
	})
}

// settle waits until all the output that is due has come, and the slots have committed all their input.
func (a *application) settle() {
	a.t.Helper()
	a.await(func() error {
		missing, surplus := a.compareOutput()
		if len(surplus) > 0 {
			a.requireOutput()
		}
		if len(missing) > 0 {
			return fmt.Errorf("the output lacks:\n%s", strings.Join(missing, "\n"))
		}
		return nil
	})
	a.await(func() error {
		if s := a.status(released); s.SourceLag == nil || s.InboxLag == nil || *s.SourceLag+*s.InboxLag > 0 {
			return fmt.Errorf("the application still lags: %s", a.weir(released, a.statusArgs()...))
		}
		return nil
	})
}

// requireOutput fails unless the output topic has each line that is due exactly once, and no other.
func (a *application) requireOutput() {
	a.t.Helper()
	if missing, surplus := a.compareOutput(); len(missing)+len(surplus) > 0 {
		a.t.Fatalf("at second %d the output should not have:\n%s\nand lacks:\n%s", a.model.now, strings.Join(surplus, "\n"), strings.Join(missing, "\n"))
	}
}

func (a *application) compareOutput() (missing, surplus []string) {
	a.t.Helper()
	got := sorted(a.broker.read(a.output), func(r *kgo.Record) string { return string(r.Value) })
	want := a.model.lines()
	return without(want, got), without(got, want)
}

// without removes one of all's lines for each line of taken, so a line that all has twice is left once.
func without(all, taken []string) []string {
	left := slices.Sorted(slices.Values(all))
	for _, line := range taken {
		if i, found := slices.BinarySearch(left, line); found {
			left = slices.Delete(left, i, i+1)
		}
	}
	return left
}

// weir runs a build's weir command against the broker, and returns its JSON.
func (a *application) weir(b build, args ...string) string {
	a.t.Helper()
	out, err := output(b.weir, slices.Concat(args, []string{"--json", "--bootstrap-servers", a.broker.addr})...)
	check(a.t, err)
	return out
}

type status struct {
	State     string
	SourceLag *int `json:"source_lag"`
	InboxLag  *int `json:"inbox_lag"`
	Processes []struct {
		PID   int
		Slots []int
	}
	Watermarks []watermark
}

type watermark struct {
	Step    string
	InputMS int `json:"input_ms"`
}

func (a *application) statusArgs() []string {
	return []string{"app", "status", "--application-id", a.id}
}

func (a *application) status(b build) (s status) {
	a.t.Helper()
	check(a.t, json.Unmarshal([]byte(a.weir(b, a.statusArgs()...)), &s))
	return s
}
