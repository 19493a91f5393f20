package operations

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
	"github.com/weirstream/weir/test/internal/harness"
	"github.com/weirstream/weir/test/internal/steps"
)

func init() { steps.Declare(flood, drain{}) }

// appCommand runs `weir app` on a job's application.
type appCommand struct {
	*harness.Job
	binary string
}

func buildCommand(t *testing.T) string {
	binary := filepath.Join(t.TempDir(), "weir")
	if output, err := exec.CommandContext(t.Context(), "go", "build", "-ldflags=-s -w", "-o", binary, "../../cmd/weir").CombinedOutput(); err != nil {
		t.Fatalf("building the command: %v\n%s", err, output)
	}
	return binary
}

// TestTheAppCommand has subtests so that the command is built once.
func TestTheAppCommand(t *testing.T) {
	binary := buildCommand(t)
	for _, c := range []struct {
		name  string
		slots int
		test  func(appCommand)
	}{
		{"status follows a stream", 2, statusFollowsAStream},
		{"status, the page and seek follow the topics of a pattern", 3, statusAndSeekFollowAPattern},
		{"a list names a topic that is missing, and keeps the positions of one that is left out", 2, aListChangesWithItsPositionsKept},
		{"a long list still names its missing topic", 2, aLongListStillNamesItsMissingTopic},
		{"seek refuses to pass over a list on another cluster", 2, seekRefusesToPassOverAListOnAnotherCluster},
		{"status shows a spare", 1, statusShowsASpare},
		{"status lists the partitions of a slot that hangs before its first commit", 2, statusListsThePartitionsOfASlotThatHangsBeforeItsFirstCommit},
		{"status shows the error of a run that has failed", 2, statusShowsTheErrorOfARunThatHasFailed},
		{"status and the page show standbys", 1, standbysAreShown},
		{"the page counts pending letters", 2, pendingLettersAreCounted},
		{"status shows back-pressure", 16, statusShowsBackPressure},
		{"status shows a pause and keeps its counts", 1, statusShowsAPauseAndKeepsItsCounts},
		{"a drain finishes all copies while input keeps coming", 4, drainFinishesAllCopiesWhileInputKeepsComing},
		{"a drain of a stopped job happens at its next start", 2, drainOfAStoppedJobHappensAtItsNextStart},
		{"drain asks again if only some slots have heard", 2, drainAsksAgainIfOnlySomeSlotsHaveHeard},
		{"a waiting drain asks again too", 2, aWaitingDrainAsksAgainToo},
		{"drain is refused during a migration", 2, drainIsRefusedDuringAMigration},
		{"a finished job runs again after a reset", 4, finishedJobRunsAgainAfterAReset},
		{"reset refuses a running job", 1, resetRefusesARunningJob},
		{"reset finishes a removal by hand", 2, resetFinishesARemovalByHand},
	} {
		t.Run(c.name, func(t *testing.T) { c.test(appCommand{harness.NewJob(t, c.slots), binary}) })
	}
	for _, c := range resumeCases {
		t.Run(c.name, func(t *testing.T) { c.test(appCommand{harness.NewJob(t, 3), binary}) })
	}
	for _, c := range seekCases {
		t.Run(c.name, func(t *testing.T) { c.test(appCommand{harness.NewJob(t, 2), binary}) })
	}
}

// app requires an exit status, and an output that has each of the parts. The line's words are separated by spaces.
func (o appCommand) app(line string, status int, parts ...string) string {
	o.T.Helper()
	args := append(strings.Fields("app "+line), "--bootstrap-servers", o.Broker.Addr, "--application-id", o.Opts.ApplicationID)
	if args[1] == "reset" && o.Opts.StateDir != "" {
		args = append(args, "--state-dir", o.Opts.StateDir)
	}
	cmd := exec.CommandContext(o.T.Context(), o.binary, args...)
	output, err := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != status || slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(string(output), part) }) {
		o.T.Fatalf("%s ended with %v; want status %d and %q\n%s", line, err, status, parts, output)
	}
	return string(output)
}

// appStatus is the JSON as a script would read it.
type appStatus struct {
	State     string
	Drain     bool   `json:"drain_requested"`
	InboxLag  *int64 `json:"inbox_lag"`
	SourceLag *int64 `json:"source_lag"`
	Processes []struct {
		Slots, Follows []int
		Spare          bool
	}
	LongCalls []struct{ Element string } `json:"long_calls"`
	Slots     []struct {
		Owner *struct {
			Host string
			PID  int
		}
		Paused     bool
		LastCommit time.Time `json:"last_commit"`
	}
	Sources  []struct{ Lag int64 }
	Troubles []struct {
		PausedIn        []int `json:"paused_in_slots"`
		SetAside        int64 `json:"set_aside"`
		Retries, Pauses int64
	}
	Watermarks []struct {
		Step     string
		OutputMs int64 `json:"output_ms"`
	}
}

func (s appStatus) caughtUp() bool {
	return s.InboxLag != nil && s.SourceLag != nil && *s.InboxLag == 0 && *s.SourceLag == 0
}

func (o appCommand) awaitStatus(what string, holds func(appStatus) bool) appStatus {
	o.T.Helper()
	harness.Eventually(o.T, "the first commit", func() bool { return len(o.GroupOffsets()) > 0 })
	for deadline := time.Now().Add(harness.HangLimit); ; time.Sleep(50 * time.Millisecond) {
		var s appStatus
		text := o.app("status --json", 0)
		if err := json.Unmarshal([]byte(text), &s); err != nil || time.Now().After(deadline) {
			o.T.Fatalf("waiting for %s: %v\n%s", what, err, text)
		}
		if holds(s) {
			return s
		}
	}
}

func statusFollowsAStream(o appCommand) {
	started := time.Now().Truncate(time.Millisecond)
	in, out := o.CreateTopic("in", 2), o.CreateTopic("out", 1)
	records := kafkaio.Read(o.S.Scope("Orders"), o.Cluster(), in.Name, kafkaio.EventTime(steps.RecordTime), kafkaio.OutOfOrder(0), kafkaio.IdleTimeout(time.Hour))
	counts := beam.CombinePerKey(o.S.Scope("Count"), steps.Add, steps.Fixed(o.S, 10*time.Second, beam.ParDo(o.S, steps.CountOne, records)))
	kafkaio.Write(o.S, o.Cluster(), out.Name, beam.ParDo(o.S, steps.SumRecord, counts))
	in.WriteText(0, "1", "12")
	in.WriteText(1, "3", "17")

	stop := o.Stream()
	out.AwaitText("2 before 10")
	s := o.awaitStatus("no lag, and both steps at 12 s", func(s appStatus) bool {
		return s.caughtUp() && len(s.Sources) == 2 && len(s.Watermarks) == 2 && s.Watermarks[0].OutputMs == 12_000 && s.Watermarks[1].OutputMs == 12_000
	})
	host, _ := os.Hostname()
	for i, slot := range s.Slots {
		if slot.Owner == nil || slot.Owner.Host != host || slot.Owner.PID != os.Getpid() || slot.LastCommit.Before(started) || slot.LastCommit.After(time.Now()) {
			o.T.Errorf("slot %d is %+v, owned by %+v", i, slot, slot.Owner)
		}
	}
	o.T.Log("\n" + o.app("status", 0, "is running on 2 slots", "Lag: 0 records in the sources, 0 in the inboxes", "\nOrders/", "\nCount/", "1970-01-01T00:00:12.000Z"))

	stop()
	in.WriteText(1, "18", "19", "20")
	o.app("status", 0, "is stopped", "Lag: 3 records in the sources", "1970-01-01T00:00:12.000Z")
}

func (o appCommand) copyTopic(options ...kafkaio.ReadOption) (in, out harness.Topic) {
	in, out = o.CreateTopic("in", 1), o.CreateTopic("out", 1)
	kafkaio.Write(o.S, o.Cluster(), out.Name, beam.Reshuffle(o.S, kafkaio.Read(o.S, o.Cluster(), in.Name, options...)))
	in.WriteText(0, "a", "b")
	return in, out
}

func statusShowsASpare(o appCommand) {
	o.copyTopic()
	defer o.Stream()()
	defer o.Stream()()
	s := o.awaitStatus("two processes", func(s appStatus) bool { return s.State == "running" && len(s.Processes) == 2 })
	if a, b := s.Processes[0], s.Processes[1]; a.Spare == b.Spare || a.Spare != (len(a.Slots) == 0) || len(a.Slots)+len(b.Slots) != 1 {
		o.T.Errorf("got %+v, want one owner and one spare", s.Processes)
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
	Hook   steps.Hook
	Unused state.Value[int]
}

func (d *drain) ProcessElement(ctx context.Context, _ state.Provider, key string, _ []byte) {
	d.Hook.Call(ctx, key)
}

func statusShowsBackPressure(o appCommand) {
	in, unstuck := o.CreateTopic("in", 1), make(chan struct{})
	release := sync.OnceFunc(func() { close(unstuck) })
	step := &drain{o.Hook(func(context.Context, any) { <-unstuck }), state.MakeValueState[int]("unused")}
	beam.ParDo0(o.S, step, beam.ParDo(o.S, flood, kafkaio.Read(o.S, o.Cluster(), in.Name)))
	defer o.Stream()()
	defer release()
	o.awaitStatus("every slot", appStatus.caughtUp)
	in.WriteText(0, "go")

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
func (o appCommand) topicsNow() (names []string) {
	resp, err := kmsg.NewPtrMetadataRequest().RequestWith(o.T.Context(), o.Broker.Client)
	if err != nil {
		o.T.Fatal(err)
	}
	for _, t := range resp.Topics {
		if strings.HasPrefix(*t.Topic, o.Opts.ApplicationID) {
			names = append(names, *t.Topic)
		}
	}
	return slices.Sorted(slices.Values(names))
}

// requireRemoved requires that only the user's topics are left.
func (o appCommand) requireRemoved(stateDir string, users ...string) {
	o.T.Helper()
	o.app("status", 1, "there is no application")
	groups, err := o.Broker.Admin.ListGroups(o.T.Context())
	if _, exists := groups[o.Opts.ApplicationID]; exists || err != nil {
		o.T.Errorf("the group is still there (%v)", err)
	}
	if diff := cmp.Diff(users, o.topicsNow()); diff != "" {
		o.T.Errorf("topics (-want +got):\n%s", diff)
	}
	if left, err := os.ReadDir(stateDir); len(left) > 0 || err != nil {
		o.T.Errorf("%s still has %v (%v)", stateDir, left, err)
	}
}

func finishedJobRunsAgainAfterAReset(o appCommand) {
	o.T.Setenv("XDG_CACHE_HOME", o.Opts.StateDir)
	o.T.Setenv("HOME", o.Opts.StateDir)
	o.Opts.StateDir = ""
	in, out := o.copyTopic(kafkaio.StopAtEnd())
	o.Run()
	in.WriteText(0, "later")
	o.app("status", 0, "has finished", "Lag: 0 records in the sources, 0 in the inboxes", "+inf")

	cache, _ := os.UserCacheDir()
	o.app("reset", 2, "--yes")
	o.app("reset --yes", 0, filepath.Join(cache, "weir", "state", o.Opts.ApplicationID, "0"))
	o.requireRemoved(filepath.Join(cache, "weir", "state"), in.Name, out.Name)
	o.Opts.Parallelism = 2
	o.Run()
	out.AwaitText("a", "b", "a", "b", "later")
}

func resetRefusesARunningJob(o appCommand) {
	in, out := o.copyTopic()
	stop := o.Stream()
	out.AwaitText("a", "b")
	o.app("reset --yes", 1, "is running (pid ")
	in.WriteText(0, "c")
	out.AwaitText("a", "b", "c")
	stop()

	// The lock is all that shows a process that has not joined yet. This is a process other than the command's.
	dir := filepath.Join(o.Opts.StateDir, o.Opts.ApplicationID)
	disk, err := localstate.OpenDisk(dir, o.Opts.Logger)
	if err != nil {
		o.T.Fatal(err)
	}
	o.app("reset --yes", 1, "a process is using the state directory "+dir)
	if err := disk.Close(true); err != nil {
		o.T.Fatal(err)
	}
	o.app("reset --yes", 0, dir)
	o.requireRemoved(o.Opts.StateDir, in.Name, out.Name)
}

func resetFinishesARemovalByHand(o appCommand) {
	in, out := o.copyTopic(kafkaio.StopAtEnd())
	for _, deleted := range [][]string{{o.ShuffleTopic()}, {o.StateTopic()}, {o.ShuffleTopic(), o.StateTopic()}} {
		o.Run()
		if _, err := o.Broker.Admin.DeleteTopics(o.T.Context(), deleted...); err != nil {
			o.T.Fatal(err)
		}
		harness.Eventually(o.T, "the deletion", func() bool {
			return !slices.ContainsFunc(o.topicsNow(), func(name string) bool { return slices.Contains(deleted, name) })
		})
		o.app("status", 0, "is incomplete", deleted[0])
		o.app("reset --yes", 0)
		o.requireRemoved(o.Opts.StateDir, in.Name, out.Name)
	}
}
