package main

import (
	"encoding/json"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/app/admin"
	"github.com/weirstream/weir/internal/state"
	"github.com/weirstream/weir/internal/wire"
)

// staged is an application whose parts a test puts in place by hand. The tests in test/ use real pipelines.
type staged struct {
	*fixture
	id, stateDir string
}

func newStaged(t *testing.T) *staged {
	f := newFixture(t)
	return &staged{f, f.prefix + "app", t.TempDir()}
}

// The settings that docs/operations.md gives for topics made by hand.
var (
	shuffleByHand = []string{"cleanup.policy=delete", "retention.ms=-1", "retention.bytes=-1"}
	stateByHand   = []string{"cleanup.policy=compact", "delete.retention.ms=86400000"}
)

func (s *staged) createTopics(slots int32) {
	s.createTopic("app-shuffle", slots, shuffleByHand...)
	s.createTopic("app-state", slots, stateByHand...)
}

// stopped stages an application of one slot that has committed once.
func (s *staged) stopped() *staged {
	s.createTopics(1)
	manifest := wire.Manifest{Version: wire.Version, Slots: 1}.Encode()
	s.transact(kgo.TryCommit, &kgo.Record{Topic: s.id + "-state", Key: []byte("m"), Value: wire.AppendChange(nil, manifest)})
	s.commit(s.id+"-shuffle", 0, 0, wire.Report{Time: 1}.Encode(1024))
	s.check(s.openDisk(s.localDir()).Close(true))
	return s
}

func (s *staged) localDir() string { return filepath.Join(s.stateDir, s.id) }

func (s *staged) openDisk(dir string) *state.Disk {
	disk, err := state.OpenDisk(dir, slog.New(slog.DiscardHandler))
	s.check(err)
	return disk
}

// transact returns once readers of committed records can see the transaction's end.
func (s *staged) transact(end kgo.TransactionEndTry, records ...*kgo.Record) {
	producer := s.connect(kgo.TransactionalID(s.id))
	s.check(producer.BeginTransaction())
	s.check(producer.ProduceSync(s.Context(), records...).FirstErr())
	s.check(producer.EndTransaction(s.Context(), end))
	last := records[len(records)-1]
	s.await("the transaction's marker", func() bool {
		ends, _ := s.admin.ListCommittedOffsets(s.Context(), last.Topic)
		return ends[last.Topic][last.Partition].Offset > last.Offset
	})
}

func (s *staged) await(what string, holds func() bool) {
	s.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.Fatal("gave up waiting for", what)
		}
	}
}

func (s *staged) commit(topic string, partition int32, offset int64, metadata string) {
	var offsets kadm.Offsets
	offsets.Add(kadm.Offset{Topic: topic, Partition: partition, At: offset, LeaderEpoch: -1, Metadata: metadata})
	s.check(s.admin.CommitAllOffsets(s.Context(), s.id, offsets))
}

// join adds a member to the group, which takes the topic's partitions.
func (s *staged) join(clientID, topic string) {
	s.connect(kgo.ClientID(clientID), kgo.ConsumerGroup(s.id), kgo.ConsumeTopics(topic), kgo.DisableAutoCommit())
	s.await("the member", func() bool {
		groups, _ := s.admin.DescribeGroups(s.Context(), s.id)
		return len(groups.AssignedPartitions()) > 0
	})
}

func (s *staged) line(command string, more ...string) []string {
	line := []string{"app", command, "--bootstrap-servers", s.addr, "--application-id", s.id}
	if command == "reset" && s.stateDir != "" {
		line = append(line, "--state-dir", s.stateDir)
	}
	return append(line, more...)
}

func (s *staged) app(command string, more ...string) outcome {
	return weir(s.Context(), s.line(command, more...)...)
}

func (s *staged) status() (r statusReport) {
	s.Helper()
	o := s.app("status", "--json")
	if err := json.Unmarshal([]byte(o.stdout), &r); err != nil {
		s.Fatalf("%v: %+v", err, o)
	}
	return r
}

// parts names those of the application's that exist.
func (s *staged) parts() string {
	var parts []string
	groups, err := s.admin.ListGroups(s.Context())
	s.check(err)
	if _, ok := groups[s.id]; ok {
		parts = append(parts, "group")
	}
	for _, suffix := range []string{"shuffle", "state"} {
		if s.exists(s.id + "-" + suffix) {
			parts = append(parts, suffix)
		}
	}
	if _, err := os.Lstat(s.localDir()); err == nil {
		parts = append(parts, "directory")
	}
	return strings.Join(parts, " ")
}

const allParts = "group shuffle state directory"

func TestAnIDThatCouldNameSomethingElseIsRefused(t *testing.T) {
	for _, command := range []string{"status", "drain", "reset"} {
		wantOneLine(t, weir(t.Context(), "app", command), exitUsage, "--application-id is required")
		for _, id := range []string{"..", ".", "a/b", "../a", `a\b`, "*", "a\n", "\x1b[2J", strings.Repeat("a", 201)} {
			wantOneLine(t, weir(t.Context(), "app", command, "--application-id", id), exitUsage, "the application id")
		}
	}
	wantOneLine(t, weir(t.Context(), "app", "reset", "--application-id", "a", "--state-dir="), exitUsage, "--state-dir needs")
}

func TestTheLongestIDStillGivesAClientIDThatNamesTheProcess(t *testing.T) {
	s := newStaged(t)
	s.id += strings.Repeat("x", 200-len(s.id))
	s.createTopic(s.id[len(s.prefix):]+"-shuffle", 1)
	s.join(admin.ClientID(s.id), s.id+"-shuffle")
	equal(t, s.status().Processes[0].PID, os.Getpid())
}
