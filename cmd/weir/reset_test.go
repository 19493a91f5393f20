package main

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/internal/app/admin"
	"github.com/weirstream/weir/internal/wire"
)

func TestResetRemovesNothingUnlessItIsTold(t *testing.T) {
	s := newStaged(t).stopped()
	wantOneLine(t, s.app("reset"), exitUsage, "--yes")
	list := "  group      " + s.id + "\n  topic      " + s.id + "-shuffle\n  topic      " + s.id + "-state\n  directory  " + s.localDir() + "\n"
	equal(t, s.app("reset", "--dry-run", "--yes").stdout, "Would remove:\n"+list+outputsStay)
	contains(t, s.app("reset", "--dry-run", "--json").stdout, `"dry_run":true,"removed":[{"kind":"group","name":"`+s.id+`"},`, `"left":[]}`)
	equal(t, s.parts(), allParts)

	equal(t, s.app("reset", "--yes").stdout, "Removed:\n"+list+outputsStay)
	equal(t, s.parts(), "")
	equal(t, s.exists(s.source), true)
	again := s.app("reset")
	equal(t, again.status, 0)
	contains(t, again.stdout, "nothing to remove")
}

func TestResetRefusesWhatOnlyHasTheName(t *testing.T) {
	for name, c := range map[string]struct {
		stage func(s *staged)
		want  string
	}{
		"a stopped consumer's group": {func(s *staged) { s.commit(s.source, 0, 0, "") }, "another program has committed offsets"},
		"a running consumer's group": {func(s *staged) { s.join("billing", s.source) }, "client billing"},
		"a group that is shared":     {func(s *staged) { s.stopped().commit(s.source, 0, 0, "") }, "another program has committed offsets"},
		"an empty compacted topic":   {func(s *staged) { s.createTopic("app-state", 1, stateByHand...) }, "-state is not a Weir"},
		"an empty topic":             {func(s *staged) { s.createTopic("app-shuffle", 1) }, "-shuffle is not a Weir"},
		"two ordinary topics":        {func(s *staged) { s.createTopic("app-shuffle", 1); s.createTopic("app-state", 1) }, "is not a Weir"},
		"a user's records": {func(s *staged) {
			s.createTopics(3)
			s.produce(&kgo.Record{Topic: s.id + "-state", Partition: 2, Key: []byte("order"), Value: []byte("paid")})
		}, "record 2@0"},
		"a user's records for shuffling": {func(s *staged) {
			s.createTopics(1)
			s.produce(&kgo.Record{Topic: s.id + "-shuffle", Value: []byte("track 1")})
		}, "not a Weir shuffle record"},
		"a changelog that starts with the same byte": {func(s *staged) {
			s.transact(kgo.TryCommit, &kgo.Record{Topic: s.createTopic("app-state", 1, stateByHand...), Key: []byte("order"), Value: []byte{wire.Version, 7}})
		}, "-state is not a Weir"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStaged(t)
			c.stage(s)
			before := s.parts()
			wantOneLine(t, s.app("reset", "--yes"), exitFailed, c.want)
			equal(t, s.parts(), before)
		})
	}
}

func TestResetRefusesWhileTheApplicationIsInUse(t *testing.T) {
	s := newStaged(t).stopped()
	disk := s.openDisk(s.localDir())
	wantOneLine(t, s.app("reset", "--yes"), exitFailed, "a process is using the state directory "+s.localDir())
	s.check(disk.Close(true))
	s.join("weir-"+s.id+"-7@there", s.id+"-shuffle")
	wantOneLine(t, s.app("reset", "--yes"), exitFailed, "is running (pid 7 on there)")
	equal(t, s.parts(), allParts)
}

func (s *staged) writeFile(elements ...string) string {
	path := filepath.Join(elements...)
	s.check(os.MkdirAll(filepath.Dir(path), 0o700))
	s.check(os.WriteFile(path, []byte("mine"), 0o600))
	return path
}

func TestResetLeavesADirectoryThatIsNotWeirs(t *testing.T) {
	for reason, stage := range map[string]func(s *staged) (mine string){
		"not a Weir state directory": func(s *staged) string { return s.writeFile(s.localDir(), "db", "orders.sql") },
		"not a Weir state":           func(s *staged) string { return s.writeFile(s.localDir()) },
		"not a Weir":                 func(s *staged) string { s.writeFile(s.localDir(), "id"); return s.writeFile(s.localDir(), "LOCK") },
		`holds "notes"`: func(s *staged) string {
			s.check(s.openDisk(s.localDir()).Close(true))
			return s.writeFile(s.localDir(), "notes")
		},
		"a symbolic link": func(s *staged) string {
			other := s.TempDir()
			s.check(s.openDisk(other).Close(true))
			s.check(os.Symlink(other, s.localDir()))
			return s.writeFile(other, "db", "mine")
		},
	} {
		s := newStaged(t)
		s.createTopics(1)
		mine := stage(s)
		contains(t, s.app("reset", "--yes").stderr, "leaving "+s.localDir(), reason)
		equal(t, s.parts(), "directory")
		content, err := os.ReadFile(mine)
		s.check(err)
		equal(t, string(content), "mine")
	}
}

func TestResetFindsEveryDefaultStateDirectoryOfItsApplicationAlone(t *testing.T) {
	s := newStaged(t)
	t.Setenv("XDG_CACHE_HOME", s.stateDir)
	t.Setenv("HOME", s.stateDir)
	s.stateDir = ""
	neighbour := admin.DefaultStateDir(s.id+"2", 0)
	for _, dir := range []string{admin.DefaultStateDir(s.id, 0), admin.DefaultStateDir(s.id, 12), neighbour} {
		s.check(s.openDisk(dir).Close(true))
	}
	// An earlier reset came this far.
	for _, name := range []string{"db", "scratch", "LOCK"} {
		s.check(os.RemoveAll(filepath.Join(admin.DefaultStateDir(s.id, 0), name)))
	}
	equal(t, s.app("reset", "--yes").status, 0)
	left, err := filepath.Glob(filepath.Join(neighbour, "..", "..", "*"))
	s.check(err)
	equal(t, left, []string{filepath.Dir(neighbour)})
}

// afterDeletion calls a function when a broker has answered a request to delete something.
type afterDeletion func()

func (call afterDeletion) OnBrokerE2E(_ kgo.BrokerMetadata, key int16, _ kgo.BrokerE2E) {
	if key == int16(kmsg.DeleteGroups) || key == int16(kmsg.DeleteTopics) {
		call()
	}
}

func TestAResetThatIsInterruptedAtEachStepCanBeRunAgain(t *testing.T) {
	s := newStaged(t).stopped()
	for _, want := range []string{"shuffle state directory", "state directory", "directory"} {
		ctx, interrupt := context.WithCancel(t.Context())
		defer interrupt()
		a := newApp(io.Discard, io.Discard)
		a.clientOptions = []kgo.Opt{kgo.WithHooks(afterDeletion(interrupt))}
		equal(t, a.main(ctx, s.line("reset", "--yes")), exitInterrupted)
		s.await(want+" to be left", func() bool { return s.parts() == want })
	}
	equal(t, s.app("reset", "--yes").status, 0)
	equal(t, s.parts(), "")
}
