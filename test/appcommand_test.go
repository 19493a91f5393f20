package test

import (
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/state"
	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kmsg"

	localstate "github.com/weirstream/weir/internal/state"
	"github.com/weirstream/weir/kafkaio"
)

func init() { declare(flood, drain{}) }

// operator runs `weir app` on a job's application.
type operator struct {
	*job
	binary string
}

// TestTheAppCommand has subtests so that the command is built once.
func TestTheAppCommand(t *testing.T) {
	binary := filepath.Join(t.TempDir(), "weir")
	if output, err := exec.CommandContext(t.Context(), "go", "build", "-o", binary, "../cmd/weir").CombinedOutput(); err != nil {
		t.Fatalf("building the command: %v\n%s", err, output)
	}
	for _, c := range []struct {
		name  string
		slots int
		test  func(operator)
	}{
		{"status follows a stream", 2, statusFollowsAStream},
		{"status shows a spare", 1, statusShowsASpare},
		{"status shows back-pressure", 16, statusShowsBackPressure},
		{"a finished job runs again after a reset", 4, finishedJobRunsAgainAfterAReset},
		{"reset refuses a running job", 1, resetRefusesARunningJob},
		{"reset finishes a removal by hand", 2, resetFinishesARemovalByHand},
	} {
		t.Run(c.name, func(t *testing.T) { c.test(operator{newJob(t, c.slots), binary}) })
	}
}

// app requires an exit status, and an output that has each of the parts. The line's words are separated by spaces.
func (o operator) app(line string, status int, parts ...string) string {
	o.t.Helper()
	args := append(strings.Fields("app "+line), "--bootstrap-servers", o.broker.addr, "--application-id", o.opts.ApplicationID)
	if args[1] == "reset" && o.opts.StateDir != "" {
		args = append(args, "--state-dir", o.opts.StateDir)
	}
	cmd := exec.CommandContext(o.t.Context(), o.binary, args...)
	output, err := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != status || slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(string(output), part) }) {
		o.t.Fatalf("%s ended with %v; want status %d and %q\n%s", line, err, status, parts, output)
	}
	return string(output)
}

// appStatus is the JSON as a script would read it.
type appStatus struct {
	State     string
	InboxLag  *int64 `json:"inbox_lag"`
	SourceLag *int64 `json:"source_lag"`
	Processes []struct {
		Slots []int
		Spare bool
	}
	Slots []struct {
		Owner *struct {
			Host string
			PID  int
		}
		Paused     bool
		LastCommit time.Time `json:"last_commit"`
	}
	Sources    []struct{ Lag int64 }
	Watermarks []struct {
		Step     string
		OutputMs int64 `json:"output_ms"`
	}
}

func (s appStatus) caughtUp() bool { return s.InboxLag != nil && *s.InboxLag == 0 && *s.SourceLag == 0 }

func (o operator) awaitStatus(what string, holds func(appStatus) bool) appStatus {
	o.t.Helper()
	eventually(o.t, "the first commit", func() bool { return len(o.groupOffsets()) > 0 })
	for deadline := time.Now().Add(hangLimit); ; time.Sleep(50 * time.Millisecond) {
		var s appStatus
		text := o.app("status --json", 0)
		if err := json.Unmarshal([]byte(text), &s); err != nil || time.Now().After(deadline) {
			o.t.Fatalf("waiting for %s: %v\n%s", what, err, text)
		}
		if holds(s) {
			return s
		}
	}
}

func statusFollowsAStream(o operator) {
	started := time.Now().Truncate(time.Millisecond)
	in, out := o.topic("in", 2), o.topic("out", 1)
	records := kafkaio.Read(o.s.Scope("Orders"), o.cluster(), in.name, kafkaio.EventTime(recordTime), kafkaio.OutOfOrder(0), kafkaio.IdleTimeout(time.Hour))
	counts := beam.CombinePerKey(o.s.Scope("Count"), add, fixed(o.s, 10*time.Second, beam.ParDo(o.s, countOne, records)))
	kafkaio.Write(o.s, o.cluster(), out.name, beam.ParDo(o.s, sumRecord, counts))
	in.writeText(0, "1", "12")
	in.writeText(1, "3", "17")

	stop := o.stream()
	out.awaitText("2 before 10")
	s := o.awaitStatus("no lag, and both steps at 12 s", func(s appStatus) bool {
		return s.caughtUp() && len(s.Sources) == 2 && len(s.Watermarks) == 2 && s.Watermarks[0].OutputMs == 12_000 && s.Watermarks[1].OutputMs == 12_000
	})
	host, _ := os.Hostname()
	for i, slot := range s.Slots {
		if slot.Owner == nil || slot.Owner.Host != host || slot.Owner.PID != os.Getpid() || slot.LastCommit.Before(started) || slot.LastCommit.After(time.Now()) {
			o.t.Errorf("slot %d is %+v, owned by %+v", i, slot, slot.Owner)
		}
	}
	o.t.Log("\n" + o.app("status", 0, "is running on 2 slots", "Lag: 0 records in the sources, 0 in the inboxes", "\nOrders/", "\nCount/", "1970-01-01T00:00:12.000Z"))

	stop()
	in.writeText(1, "18", "19", "20")
	o.app("status", 0, "is stopped", "Lag: 3 records in the sources", "1970-01-01T00:00:12.000Z")
}

func (o operator) copyTopic(options ...kafkaio.ReadOption) (in, out userTopic) {
	in, out = o.topic("in", 1), o.topic("out", 1)
	kafkaio.Write(o.s, o.cluster(), out.name, beam.Reshuffle(o.s, kafkaio.Read(o.s, o.cluster(), in.name, options...)))
	in.writeText(0, "a", "b")
	return in, out
}

func statusShowsASpare(o operator) {
	o.copyTopic()
	defer o.stream()()
	defer o.stream()()
	s := o.awaitStatus("two processes", func(s appStatus) bool { return s.State == "running" && len(s.Processes) == 2 })
	if a, b := s.Processes[0], s.Processes[1]; a.Spare == b.Spare || a.Spare != (len(a.Slots) == 0) || len(a.Slots)+len(b.Slots) != 1 {
		o.t.Errorf("got %+v, want one owner and one spare", s.Processes)
	}
	o.app("status", 0, "  spare\n")
}

// flood sends one slot more than a sender's share of its inbox.
func flood(_ kafkaio.Record, emit func(string, []byte)) {
	for range 10 {
		emit("one key", make([]byte, 1<<20))
	}
}

// drain has state so that its input is shuffled by key.
type drain struct {
	Hook   hook
	Unused state.Value[int]
}

func (d *drain) ProcessElement(ctx context.Context, _ state.Provider, key string, _ []byte) {
	d.Hook.call(ctx, key)
}

func statusShowsBackPressure(o operator) {
	in, unstuck := o.topic("in", 1), make(chan struct{})
	release := sync.OnceFunc(func() { close(unstuck) })
	step := &drain{o.hook(func(context.Context, any) { <-unstuck }), state.MakeValueState[int]("unused")}
	beam.ParDo0(o.s, step, beam.ParDo(o.s, flood, kafkaio.Read(o.s, o.cluster(), in.name)))
	defer o.stream()()
	defer release()
	o.awaitStatus("every slot", appStatus.caughtUp)
	in.writeText(0, "go")

	paused := func(s appStatus) (some bool) {
		for _, slot := range s.Slots {
			some = some || slot.Paused
		}
		return some
	}
	o.awaitStatus("a backlog and a pause", func(s appStatus) bool { return paused(s) && *s.InboxLag >= 10 })
	release()
	o.awaitStatus("the backlog to drain", func(s appStatus) bool { return !paused(s) && s.caughtUp() })
}

// topicsNow lists the job's topics past the client's cache.
func (o operator) topicsNow() (names []string) {
	resp, err := kmsg.NewPtrMetadataRequest().RequestWith(o.t.Context(), o.broker.client)
	if err != nil {
		o.t.Fatal(err)
	}
	for _, t := range resp.Topics {
		if strings.HasPrefix(*t.Topic, o.opts.ApplicationID) {
			names = append(names, *t.Topic)
		}
	}
	return slices.Sorted(slices.Values(names))
}

// requireRemoved requires that only the user's topics are left.
func (o operator) requireRemoved(stateDir string, users ...string) {
	o.t.Helper()
	o.app("status", 1, "there is no application")
	groups, err := o.broker.admin.ListGroups(o.t.Context())
	if _, exists := groups[o.opts.ApplicationID]; exists || err != nil {
		o.t.Errorf("the group is still there (%v)", err)
	}
	if diff := cmp.Diff(users, o.topicsNow()); diff != "" {
		o.t.Errorf("topics (-want +got):\n%s", diff)
	}
	if left, err := os.ReadDir(stateDir); len(left) > 0 || err != nil {
		o.t.Errorf("%s still has %v (%v)", stateDir, left, err)
	}
}

func finishedJobRunsAgainAfterAReset(o operator) {
	o.t.Setenv("XDG_CACHE_HOME", o.opts.StateDir)
	o.t.Setenv("HOME", o.opts.StateDir)
	o.opts.StateDir = ""
	in, out := o.copyTopic(kafkaio.StopAtEnd())
	o.run()
	in.writeText(0, "later")
	o.app("status", 0, "has finished", "Lag: 0 records in the sources, 0 in the inboxes", "+inf")

	cache, _ := os.UserCacheDir()
	o.app("reset", 2, "--yes")
	o.app("reset --yes", 0, filepath.Join(cache, "weir", "state", o.opts.ApplicationID, "0"))
	o.requireRemoved(filepath.Join(cache, "weir", "state"), in.name, out.name)
	o.opts.Parallelism = 2
	o.run()
	out.awaitText("a", "b", "a", "b", "later")
}

func resetRefusesARunningJob(o operator) {
	in, out := o.copyTopic()
	stop := o.stream()
	out.awaitText("a", "b")
	o.app("reset --yes", 1, "is running (pid ")
	in.writeText(0, "c")
	out.awaitText("a", "b", "c")
	stop()

	// The lock is all that shows a process that has not joined yet. This is a process other than the command's.
	dir := filepath.Join(o.opts.StateDir, o.opts.ApplicationID)
	disk, err := localstate.OpenDisk(dir, o.opts.Logger)
	if err != nil {
		o.t.Fatal(err)
	}
	o.app("reset --yes", 1, "a process is using the state directory "+dir)
	if err := disk.Close(true); err != nil {
		o.t.Fatal(err)
	}
	o.app("reset --yes", 0, dir)
	o.requireRemoved(o.opts.StateDir, in.name, out.name)
}

func resetFinishesARemovalByHand(o operator) {
	in, out := o.copyTopic(kafkaio.StopAtEnd())
	for _, deleted := range [][]string{{o.shuffleTopic()}, {o.stateTopic()}, {o.shuffleTopic(), o.stateTopic()}} {
		o.run()
		if _, err := o.broker.admin.DeleteTopics(o.t.Context(), deleted...); err != nil {
			o.t.Fatal(err)
		}
		eventually(o.t, "the deletion", func() bool { return len(o.topicsNow()) == 4-len(deleted) })
		o.app("status", 0, "is incomplete", deleted[0])
		o.app("reset --yes", 0)
		o.requireRemoved(o.opts.StateDir, in.name, out.name)
	}
}
