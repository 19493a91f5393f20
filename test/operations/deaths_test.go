package operations

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/weirstream/weir/test/internal/harness"
)

// TestDeadlyRecords runs its cases side by side, since they mostly wait for the group to notice a death.
func TestDeadlyRecords(t *testing.T) {
	var cases sync.WaitGroup
	defer cases.Wait()
	run := func(name string, slots int, test func(*harness.Job)) {
		cases.Go(func() { t.Run(name, func(t *testing.T) { test(harness.NewJob(t, slots)) }) })
	}
	for shape, deadly := range map[string]string{"": "overflow", "shuffle": "kill", "flatten": "exit", "file": "exit", "concurrent": "exit", "keyed": "exit", "timer": "exit", "lookup": "exit"} {
		run("one is a failure by the sixth start/"+shape, 2, func(j *harness.Job) { oneIsAFailureByTheSixthStart(j, shape, deadly, 0) })
	}
	run("so is one that kills after its time limit", 2, func(j *harness.Job) { oneIsAFailureByTheSixthStart(j, "shuffle", "slowly", 500*time.Millisecond) })
	run("calls still overlap after one death", 2, callsStillOverlapAfterOneDeath)
	run("several are failures in several copies", 4, severalAreFailuresInSeveralCopies)
	run("a program that dies on all is stopped", 1, programThatDiesOnAllIsStopped)
	run("a crash in another goroutine convicts none", 1, crashInAnotherGoroutineConvictsNone)

	binary := buildCommand(t)
	run("a plain DoFn's error is named and skipped", 2, func(j *harness.Job) { plainErrorIsNamedAndSkipped(appCommand{j, binary}) })
	run("a plain DoFn's panic is named by its key", 2, func(j *harness.Job) { plainPanicIsNamedByItsKey(appCommand{j, binary}) })
	run("a plain DoFn's death is named by the next start", 1, func(j *harness.Job) { plainDeathIsNamedByTheNextStart(appCommand{j, binary}) })
}

func (s *supervised) wantOutput(output string, parts ...string) {
	s.T.Helper()
	for _, part := range parts {
		if !strings.Contains(output, part) {
			s.T.Fatalf("the program's output lacks %q", part)
		}
	}
}

func oneIsAFailureByTheSixthStart(j *harness.Job, shape, deadly string, timeout time.Duration) {
	s := supervise(j, shape, 2000, map[int]string{700: deadly})
	s.Timeout = timeout
	deaths, status, output := s.keepStarting(6)
	if status != 0 {
		j.T.Fatalf("after %d deaths the status is %d", deaths, status)
	}
	s.wantOutput(output, "counter convictions=1\n")
	s.wantOnlyGood(deadly)
}

func callsStillOverlapAfterOneDeath(j *harness.Job) {
	s := supervise(j, "concurrent", 200, nil)
	s.Everything = true
	s.start()
	s.Everything, s.Meet = false, true
	status, output := s.start()
	if status != 0 {
		j.T.Fatalf("the status is %d", status)
	}
	s.wantOutput(output, "last owner has died")
	s.wantOnlyGood()
}

func severalAreFailuresInSeveralCopies(j *harness.Job) {
	s := supervise(j, "shuffle", 200, map[int]string{20: "exit1", 21: "exit2", 70: "exit3"})
	var deaths, statuses [2]int
	var copies sync.WaitGroup
	for i := range deaths {
		copies.Go(func() { deaths[i], statuses[i], _ = s.keepStarting(16) })
	}
	copies.Wait()
	if deaths[0]+deaths[1] > 15 || statuses != [2]int{} {
		j.T.Fatalf("the copies died %v times, and ended with %v", deaths, statuses)
	}
	s.wantOnlyGood("exit1", "exit2", "exit3")
}

func programThatDiesOnAllIsStopped(j *harness.Job) {
	s := supervise(j, "", 20, nil)
	s.Everything, s.Deaths = true, 3
	_, _, output := s.keepStarting(25)
	s.wantOutput(output, `step "Obey/`, "killed the process on 6 elements in a row")
	s.Everything = false
	if status, _ := s.start(); status != 0 {
		j.T.Fatalf("the mended program ended with %d", status)
	}
	s.wantOnlyGood()
}

func crashInAnotherGoroutineConvictsNone(j *harness.Job) {
	s := supervise(j, "", 20, nil)
	s.Aside, s.Deaths = true, 3
	if deaths, status, _ := s.keepStarting(8); deaths != 8 {
		j.T.Fatalf("after %d deaths the status is %d", deaths, status)
	}
	s.Aside = false
	if status, _ := s.start(); status != 0 {
		j.T.Fatalf("the mended program ended with %d", status)
	}
	s.wantOnlyGood()
}

// awaitNoOpenTransaction waits as `weir app skip` tells its user to. Another slot may have been committing when the program failed.
func (s *supervised) awaitNoOpenTransaction() {
	harness.Eventually(s.T, "the last transaction to end", func() bool {
		stable, stableErr := s.Job.Broker.Admin.ListCommittedOffsets(s.T.Context(), s.StateTopic())
		ends, err := s.Job.Broker.Admin.ListEndOffsets(s.T.Context(), s.StateTopic())
		return err == nil && stableErr == nil && maps.EqualFunc(stable[s.StateTopic()], ends[s.StateTopic()], func(a, b kadm.ListedOffset) bool { return a.Offset == b.Offset })
	})
}

// skipAndFinish skips the stuck element, and returns the file that it was saved in.
func (s *supervised) skipAndFinish(o appCommand, shown ...string) (saved struct {
	Input  string `json:"input_element"`
	Source *struct {
		Value []byte `json:"value_base64"`
	}
}) {
	file := filepath.Join(s.T.TempDir(), "saved.json")
	s.awaitNoOpenTransaction()
	o.app("skip --dry-run", 0, shown...)
	o.app("skip --save "+file, 2, "no terminal to ask on")
	o.app("skip --yes --save "+s.File, 1, "nothing was skipped")
	o.app("skip --yes --save "+file, 0, append(shown, "The next start passes it")...)
	o.app("skip --yes", 1, "already passes", "no element to skip")
	text, err := os.ReadFile(file)
	if err != nil || json.Unmarshal(text, &saved) != nil {
		s.T.Fatalf("the saved file has %q: %v", text, err)
	}
	_, output := s.start()
	s.wantOutput(output, "counter skipped_elements=1\n")
	s.wantOnlyGood()
	if output := o.app("skip --yes", 1, "no element to skip"); strings.Contains(output, "already") {
		s.T.Errorf("a skip that is done still waits: %s", output)
	}
	return saved
}

func plainErrorIsNamedAndSkipped(o appCommand) {
	s := supervise(o.Job, "plain", 100, map[int]string{30: "error"})
	name := "the record at topic " + s.In + ", partition 0, offset 30"
	_, output := s.start()
	s.wantOutput(output, `step "Obey/`, "as told", name, "weir app skip")
	saved := s.skipAndFinish(o, name, "as told", "a60 error b60")
	if saved.Source == nil || string(saved.Source.Value) != "a60 error b60" || !strings.Contains(saved.Input, `"error"`) {
		o.T.Errorf("the file has %+v", saved)
	}
}

func plainPanicIsNamedByItsKey(o appCommand) {
	s := supervise(o.Job, "plain groups", 100, map[int]string{30: "panic"})
	_, output := s.start()
	s.wantOutput(output, `step "Obey/`, "as told", `of the key "panic"`)
	s.skipAndFinish(o, `of the key "panic"`)
}

func plainDeathIsNamedByTheNextStart(o appCommand) {
	s := supervise(o.Job, "plain", 100, map[int]string{30: "exit"})
	s.Dir = o.T.TempDir()
	name := "the record at topic " + s.In + ", partition 0, offset 30"
	s.start()
	_, output := s.start()
	s.wantOutput(output, "has died", "step=Obey/", name)
	harness.Eventually(o.T, "the group to drop its dead member", func() bool {
		groups, err := o.Broker.Admin.DescribeGroups(o.T.Context(), s.App)
		return err == nil && len(groups[s.App].Members) == 0
	})
	s.skipAndFinish(o, name, "the process died")
}
