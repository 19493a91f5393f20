package main

import (
	"crypto/rand"
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/app/admin"
	"github.com/weirstream/weir/internal/model/window"
	"github.com/weirstream/weir/internal/wire"
)

func TestStatusAnswersForAnApplicationThatIsNotThereOrNotWhole(t *testing.T) {
	s := newStaged(t)
	wantOneLine(t, s.app("status"), exitFailed, "there is no application "+s.id)
	equal(t, s.app("status", "--json").stdout, `{"application_id":"`+s.id+`","state":"unknown","drain_requested":false,"missing_topics":[],`+
		`"inbox_lag":null,"source_lag":null,"processes":[],"slots":[],"sources":[],"watermarks":[],"troubles":[],"troubles_unknown_in_slots":[],`+
		`"unlisted_sources":[],"long_calls":[],"last_failure":null}`+"\n")
	equal(t, s.parts(), "")

	s.createTopics(2)
	equal(t, s.status().State, admin.NeverStarted)
	equal(t, s.app("status").stdout, "Application "+s.id+" has never started: its topics, for 2 slots, are empty.\n")

	s = newStaged(t).stopped()
	_, err := s.admin.DeleteGroup(t.Context(), s.id)
	s.check(err)
	contains(t, s.app("status").stdout, "is stopped", "The lag is unknown")
	_, err = s.admin.DeleteTopic(t.Context(), s.id+"-shuffle")
	s.check(err)
	s.await("the deletion", func() bool { return !s.exists(s.id + "-shuffle") })
	equal(t, s.status().State, admin.Incomplete)
	contains(t, s.app("status").stdout, "has no topic "+s.id+"-shuffle")
}

func TestLagCountsOnlyCommittedRecords(t *testing.T) {
	s := newStaged(t).stopped()
	record := func() *kgo.Record { return &kgo.Record{Topic: s.source, Value: []byte("v")} }
	s.transact(kgo.TryCommit, record(), record()) // Offsets 0 and 1, and a marker.
	s.transact(kgo.TryAbort, record(), record())
	s.transact(kgo.TryCommit, record()) // Offset 6.
	s.transact(kgo.TryAbort, record())
	for position, want := range map[int64]int64{0: 3, 1: 2, 2: 1, 6: 1, 7: 0, 10: 0} {
		s.commit(s.source, 0, position, wire.Report{}.Encode(1024))
		got := s.status().Sources[0]
		equal(t, lagReport{*got.Position, got.End, *got.Records}, lagReport{Position: position, End: 10, Records: want})
	}

	// This backlog is longer than one fetch.
	for range 40 {
		value := make([]byte, 32<<10)
		_, _ = rand.Read(value) // It never fails.
		s.produce(&kgo.Record{Topic: s.source, Partition: 1, Value: value})
	}
	s.commit(s.source, 0, 10, wire.Report{}.Encode(1024))
	s.commit(s.source, 1, 3, wire.Report{}.Encode(1024))
	s.commit(s.source, 2, 0, wire.Report{}.Encode(1024))
	equal(t, *s.status().SourceLag, 37)
}

func TestEverySourcePartitionIsListedWithItsTrueLagOrAsUnknown(t *testing.T) {
	s := newStaged(t).stopped()
	for partition := range int32(3) {
		s.produce(&kgo.Record{Topic: s.source, Partition: partition}, &kgo.Record{Topic: s.source, Partition: partition})
	}
	s.commit(s.source, 0, 1, wire.Report{}.Encode(1024))
	lags := func(reads ...wire.TopicRead) string {
		s.commit(s.id+"-shuffle", 0, 0, wire.Report{Time: 1, Reads: reads}.Encode(1024))
		r := s.status()
		all := []*int64{r.SourceLag}
		for _, source := range r.Sources {
			all = append(all, source.Records)
		}
		text, err := json.Marshal(all)
		s.check(err)
		return string(text)
	}
	equal(t, lags(wire.TopicRead{Topic: s.source}), "[null,1,null,null]")
	contains(t, s.app("status").stdout, "The lag is unknown", "unknown  unknown")
	equal(t, lags(wire.TopicRead{Topic: s.source, Earliest: true}), "[5,1,2,2]")
	equal(t, lags(wire.TopicRead{Topic: s.source, Earliest: true}, wire.TopicRead{Topic: "far", Elsewhere: true}), "[null,1,2,2]")
	contains(t, s.app("status").stdout, "The lag is unknown: topic far is on another cluster")

	// The state has a position in partition 1, and has yet to hear of partition 2.
	topics, err := s.admin.ListTopics(t.Context(), s.source)
	s.check(err)
	read := wire.KafkaRead{Topics: []*wire.TopicShare{{ID: topics[s.source].ID, Partitions: []*wire.Partition{{Position: 1}, {Position: 2}}}}}
	s.transact(kgo.TryCommit, &kgo.Record{Topic: s.id + "-state", Key: wire.OperatorKey{Operator: 7}.Append(nil), Value: wire.AppendChange(nil, read.Append(nil))})
	equal(t, lags(wire.TopicRead{Topic: s.source}), "[3,1,0,2]")
}

func TestStatusShowsTheLowestWatermarksAndEscapesWhatItIsTold(t *testing.T) {
	s := newStaged(t)
	s.createTopics(2)
	const name = "Sum\x1b[2J\u202e"
	at := window.At(noon)
	for slot, report := range []wire.Report{
		{Paused: true, Steps: []wire.StepMarks{{Name: "Read", In: at, Out: at, Idle: true}, {Name: name, In: at + 2, Out: at + 1}}},
		{Omitted: 2, Steps: []wire.StepMarks{{Name: name, In: at + 3, Out: window.MinTime, Idle: true}, {Name: "Read", In: at + 9, Out: at + 9, Idle: true}}},
	} {
		report.Slot, report.Time, report.Troubles = slot, at, []wire.StepTrouble{}
		s.commit(s.id+"-shuffle", int32(slot), 0, report.Encode(1024))
	}
	s.join("weir-"+s.id+"-7@a\x1b[1m", s.id+"-shuffle")

	_, tables, _ := strings.Cut(s.app("status").stdout, "\n\n")
	equal(t, tables, `SLOT  OWNER              STATE    INBOX LAG  WATERMARK                 LAST COMMIT
   0  pid 7 on a\x1b[1m  paused           0  2024-03-01T12:00:00.000Z  2024-03-01T12:00:00Z
   1  pid 7 on a\x1b[1m  running          0  -inf                      2024-03-01T12:00:00Z

PROCESS            ADDRESS    SLOTS
pid 7 on a\x1b[1m  127.0.0.1  0 1

STEP              INPUT WATERMARK           OUTPUT WATERMARK          LOWEST IN SLOT
Sum\x1b[2J\u202e  2024-03-01T12:00:00.002Z  -inf                                   1
Read              2024-03-01T12:00:00.000Z  2024-03-01T12:00:00.000Z               0  idle
Each slot reports the steps that are furthest behind in it, and left out up to 2 steps.
`)
	contains(t, s.app("status", "--json").stdout, `"step":"Sum\u001b[2J\u202e"`, `"owner":{"host":"a\u001b[1m","pid":7}`)
}

func TestStatusStopsAtAReportOfALaterRelease(t *testing.T) {
	s := newStaged(t).stopped()
	s.commit(s.id+"-shuffle", 0, 0, `{"weir":2}`)
	wantOneLine(t, s.app("status"), exitFailed, "format version 2")
}

func TestASlotIsWhatTheLaterOfItsCommitAndItsOwnersNewsSays(t *testing.T) {
	owner := admin.Process{Host: "a", PID: 7, Slots: []int{0}}
	restoring := wire.CopyNews{Name: owner.String(), Next: 1000, Owned: []wire.OwnedSlot{{Restoring: true}}}
	for _, c := range []struct {
		committed, heard time.Duration // before now
		want             string
	}{
		{time.Minute, time.Second, "  restoring  "},
		{time.Second, 2 * time.Second, "  running  "},
		{time.Second, time.Minute, "  running  "},
		{time.Minute, time.Minute, "  unknown  "},
	} {
		slot := admin.Slot{Owner: &owner, Inbox: &admin.Lag{}, Report: wire.Report{Time: window.At(noon.Add(-c.committed))}}
		r := newStatusReport("shop", admin.Status{State: admin.Running, Processes: []admin.Process{owner}, Slots: []admin.Slot{slot}})
		r.hear([]admin.Copy{{CopyNews: restoring, At: noon.Add(-c.heard)}}, nil, noon)
		contains(t, r.slotTable(), c.want)
	}
}
