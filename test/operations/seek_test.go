package operations

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/app/config"
	"github.com/weirstream/weir/internal/app/process"
	"github.com/weirstream/weir/internal/engine/seek"
	"github.com/weirstream/weir/internal/kafka/spec"
	"github.com/weirstream/weir/kafkaio"
	"github.com/weirstream/weir/test/internal/harness"
	"github.com/weirstream/weir/test/internal/steps"
)

type seekCase struct {
	name string
	test func(appCommand)
}

var seekCases = []seekCase{
	{"seek moves by offset, time and end", seekMovesByOffsetTimeAndEnd},
	{"state shows a window, and seek lowers a wrong watermark", stateShowsAWindowAndSeekLowersAWrongWatermark},
	{"seek lowers a watermark that waits in an inbox", seekLowersAWatermarkThatWaitsInAnInbox},
	{"offsets of Kafka's own tool get a warning and stop no command", offsetsOfKafkasToolGetAWarning},
	{"seek is the way past deleted offsets", seekIsTheWayPastDeletedOffsets},
	{"seek reaches a source on another cluster", seekReachesASourceOnAnotherCluster},
	{"a copy that starts during a seek waits for it", aCopyThatStartsDuringASeekWaits},
}

const setByHandWarning = "ignoring an offset that another tool has set"

func (o appCommand) must(err error) {
	o.T.Helper()
	if err != nil {
		o.T.Fatal(err)
	}
}

// copyUntil runs the job until its output is just that.
func (o appCommand) copyUntil(out harness.Topic, want ...string) {
	o.T.Helper()
	stop := o.Stream()
	out.AwaitText(want...)
	stop()
}

func (o appCommand) changelogEnds() string {
	ends, err := o.Broker.Admin.ListEndOffsets(o.T.Context(), o.StateTopic())
	o.must(err)
	return fmt.Sprint(ends.KOffsets())
}

func seekMovesByOffsetTimeAndEnd(o appCommand) {
	o.app("seek --to-start --yes", 1, "there is no application")
	in, out := o.copyTopic()
	later := time.Now().Add(10 * time.Minute)
	in.Write(&kgo.Record{Value: []byte("c"), Timestamp: later})
	stop := o.Stream()
	out.AwaitText("a", "b", "c")
	o.app("seek --to-start --yes", 1, "is running")
	stop()

	before := o.changelogEnds()
	o.app("seek --to-offset 1 --dry-run", 0, "2 offsets will be read again", "output again", "are late", "nothing has changed")
	o.app("seek --to-offset 1", 2, "no terminal")
	o.app("seek --to-offset 4 --yes", 1, "offset 4 is out of range: the read can go on from 0 to 3")
	if after := o.changelogEnds(); after != before {
		o.T.Errorf("the changelogs ended at %s, and now end at %s", before, after)
	}

	o.app("seek --to-offset 1 --yes --json", 0, `"from":3,"to":1,"read_again":2,"passed_over":0`)
	o.app("status", 0, "Lag: 2 records in the sources")
	if at, _ := o.GroupOffsets().Lookup(in.Name, 0); at.At != 1 || at.LeaderEpoch < 0 {
		o.T.Errorf("the group has %+v, want offset 1 with a leader epoch", at)
	}
	o.copyUntil(out, "a", "b", "c", "b", "c")

	o.app("seek --yes --to-time "+later.Add(-time.Minute).UTC().Format(time.RFC3339), 0, "1 offset will be read again")
	o.copyUntil(out, "a", "b", "c", "b", "c", "c")

	in.WriteText(0, "passed")
	o.app("seek --to-end --yes", 0, "1 offset will be passed over")
	in.WriteText(0, "d")
	o.copyUntil(out, "a", "b", "c", "b", "c", "c", "d")
	if log := o.Log.String(); strings.Contains(log, setByHandWarning) {
		o.T.Errorf("a seek was taken for another tool's:\n%s", log)
	}
}

func stateShowsAWindowAndSeekLowersAWrongWatermark(o appCommand) {
	in, out := o.CreateTopic("in", 1), o.CreateTopic("out", 1)
	records := kafkaio.Read(o.S, o.Cluster(), in.Name, kafkaio.EventTime(steps.RecordTime), kafkaio.OutOfOrder(0))
	counts := beam.CombinePerKey(o.S.Scope("Count"), steps.Add, steps.Fixed(o.S, 10*time.Second, beam.ParDo(o.S, steps.CountOne, records)))
	kafkaio.Write(o.S, o.Cluster(), out.Name, beam.ParDo(o.S, steps.SumRecord, counts))
	beam.GroupByKey(o.S.Scope("Raw"), beam.AddFixedKey(o.S, steps.Fixed(o.S, time.Hour, beam.ParDo(o.S, steps.RecordValue, records))))
	in.WriteText(0, "1", "3600", "\x1b[2J\u202e")
	stop := o.Stream()
	out.AwaitText("1 before 10")
	o.awaitStatus("no lag", appStatus.caughtUp)

	var sizes struct {
		Steps []struct {
			Step          string
			Keys, Windows *int
		}
	}
	o.must(json.Unmarshal([]byte(o.app("state --json", 0)), &sizes))
	for _, s := range sizes.Steps {
		if keyed := !strings.HasPrefix(s.Step, "kafkaio"); len(sizes.Steps) != 3 || (s.Keys != nil) != keyed || keyed && *s.Keys**s.Windows != 1 {
			o.T.Errorf("step %s has the wrong counts:\n%s", s.Step, o.app("state", 0))
		}
	}
	o.app("state", 0, "of state on 2 slots", "Count/CombinePerKey", "grouping")
	o.app("state --key records", 0, "Count/CombinePerKey (grouping)", "window [1970-01-01T01:00:00.000Z, 1970-01-01T01:00:10.000Z)", `"Raw/CoGBK" cannot have that key`)
	for _, flag := range []string{"", " --json"} {
		if text := o.app("state --key 0 --step Raw"+flag, 0, `"3600"`, `\u001b[2J\u202e`); strings.ContainsAny(text, "\x1b\u202e") {
			o.T.Errorf("a value has reached the terminal unescaped: %q", text)
		}
	}
	o.app("state --key 0 --step Raw --limit 1", 0, "2 values", "1 further value")
	o.app("state --key nobody --step Count", 0, "has no state in Count/CombinePerKey")
	stop()

	o.app("seek --watermark 1970-01-01T00:00:10Z --yes", 0, "the highest is 1970-01-01T01:00:00.000Z, are lowered to 1970-01-01T00:00:10.000Z")
	if text := o.app("status", 0, "1970-01-01T00:00:10.000Z"); strings.Contains(text, "T01:00:00.000Z") {
		o.T.Errorf("the status still has the wrong watermark:\n%s", text)
	}
	in.WriteText(0, "11", "12", "25")
	o.copyUntil(out, "1 before 10", "2 before 20")
}

func seekLowersAWatermarkThatWaitsInAnInbox(o appCommand) {
	in, out := o.CreateTopic("in", 2), o.CreateTopic("out", 1)
	blocked, fail := make(chan struct{}), make(chan struct{})
	var once sync.Once
	records := kafkaio.Read(o.S, o.Cluster(), in.Name, kafkaio.EventTime(steps.RecordTime), kafkaio.OutOfOrder(0), kafkaio.IdleTimeout(time.Hour))
	counts := beam.CombinePerKey(o.S, steps.Add, steps.Fixed(o.S, 10*time.Second, beam.ParDo(o.S, steps.CountOne, records)))
	kafkaio.Write(o.S, o.Cluster(), out.Name, o.Tap(beam.ParDo(o.S, steps.SumRecord, counts), func(context.Context, any) {
		once.Do(func() {
			close(blocked)
			<-fail
			panic("the slot ends with its inbox unread")
		})
	}))
	in.WriteText(0, "1", "12")
	in.WriteText(1, "12")
	wait := o.StartCopy(o.T.Context())
	<-blocked
	in.WriteText(0, "3600")
	in.WriteText(1, "3600")
	free := -1 // the partition of the slot that goes on
	harness.Eventually(o.T, "the other slot to commit the wrong time", func() bool {
		offsets := o.GroupOffsets()[in.Name]
		free = slices.Index([]bool{offsets[0].At == 3, offsets[1].At == 2}, true)
		return free >= 0
	})
	close(fail)
	_, err := wait()
	harness.RequireError(o.T, err, "inbox unread")

	o.app("seek --to-end --watermark 1970-01-01T00:00:12Z --yes", 0, "1 offset will be passed over")
	defer o.Stream()()
	in.WriteText(1-free, "25")
	o.awaitStatus("no lag", appStatus.caughtUp)
	in.WriteText(free, "13", "25")
	out.AwaitText("1 before 10", "3 before 20")
	o.app("state --key records", 0, "T01:00:10.000Z): 1 value, 0 panes fired\n    1\n")
}

// setByHand does what kafka-consumer-groups.sh --reset-offsets does.
func (o appCommand) setByHand(topic string, partitions int32) {
	var offsets kadm.Offsets
	for partition := range partitions {
		offsets.AddOffset(topic, partition, 0, -1)
	}
	o.must(o.Broker.Admin.CommitAllOffsets(o.T.Context(), o.Opts.ApplicationID, offsets))
}

func offsetsOfKafkasToolGetAWarning(o appCommand) {
	in, out := o.copyTopic()
	o.copyUntil(out, "a", "b")
	o.setByHand(in.Name, 1)
	in.WriteText(0, "c")
	o.app("status", 0, "Lag: 1 record in the sources", "Another tool has set the group's offsets for "+in.Name)
	o.app("status --json", 0, `"source_lag":1`, `"position":2,"end":3,"lag":1`)
	o.copyUntil(out, "a", "b", "c")
	if log := o.Log.String(); strings.Count(log, setByHandWarning) != 1 || !strings.Contains(log, "`weir app seek`") ||
		!strings.Contains(log, "topic="+in.Name+" partition=0 group_offset=0 position=2") {
		o.T.Errorf("the log should have one warning:\n%s", log)
	}

	setAll := func() {
		o.setByHand(in.Name, 1)
		o.setByHand(o.ShuffleTopic(), 2)
	}
	setAll()
	o.app("status", 0, "is stopped")
	o.app("state", 0, "of state on 2 slots")
	o.app("seek --to-offset 2 --yes", 0, "1 offset will be read again")
	o.app("status", 0, "Lag: 1 record in the sources")
	setAll()
	o.app("reset --dry-run", 0, "Would remove")
	o.setByHand(out.Name, 1)
	o.app("reset --dry-run", 1, "another program has committed offsets in it, for topic "+out.Name)
}

func seekIsTheWayPastDeletedOffsets(o appCommand) {
	in, out := o.copyTopic()
	o.copyUntil(out, "a", "b")
	in.WriteText(0, "deleted", "c")
	var upTo kadm.Offsets
	upTo.AddOffset(in.Name, 0, 3, -1)
	_, err := o.Broker.Admin.DeleteRecords(o.T.Context(), upTo)
	o.must(err)
	advice := "seek --topic " + in.Name + " --partition 0 --to-start"
	o.Fails("offsets 2 to 2 were deleted", "weir app "+advice)
	o.app(advice+" --yes", 0, "1 offset will be passed over")
	o.copyUntil(out, "a", "b", "c")
}

// otherCluster has the record "a" in each of the topics.
func (o appCommand) otherCluster(topics ...string) kafkaio.Cluster {
	other, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, topics...))
	o.must(err)
	o.T.Cleanup(other.Close)
	client, err := kgo.NewClient(kgo.SeedBrokers(other.ListenAddrs()...))
	o.must(err)
	defer client.Close()
	for _, topic := range topics {
		o.must(client.ProduceSync(o.T.Context(), &kgo.Record{Topic: topic, Value: []byte("a")}).FirstErr())
	}
	return kafkaio.Cluster{BootstrapServers: other.ListenAddrs()}
}

func seekReachesASourceOnAnotherCluster(o appCommand) {
	namesake, out := o.CreateTopic("in", 1), o.CreateTopic("out", 1)
	other := o.otherCluster(namesake.Name)
	kafkaio.Write(o.S, o.Cluster(), out.Name, kafkaio.Read(o.S, other, namesake.Name))
	stop := o.Stream()
	out.AwaitText("a")
	o.awaitStatus("a commit of each slot", func(s appStatus) bool { return s.InboxLag != nil })
	stop()

	o.app("seek --to-start --yes", 1, "--source-bootstrap-servers")
	o.app("seek --to-start --yes --source-bootstrap-servers "+other.BootstrapServers[0], 0, "1 offset will be read again")
	if offsets := o.GroupOffsets()[namesake.Name]; len(offsets) > 0 {
		o.T.Errorf("the group has got offsets for a topic that only has the same name: %v", offsets)
	}
	o.copyUntil(out, "a", "a")
}

func aCopyThatStartsDuringASeekWaits(o appCommand) {
	_, out := o.copyTopic()
	o.copyUntil(out, "a", "b")
	opts, err := config.Options{ApplicationID: o.Opts.ApplicationID, Logger: slog.New(slog.DiscardHandler)}.Complete()
	o.must(err)
	access := process.Access{Options: opts, Cluster: spec.Cluster{Servers: []string{o.Broker.Addr}}}
	var stop func() beam.PipelineResult
	_, err = access.Seek(o.T.Context(), process.Seek{Target: &seek.Target{Place: seek.Start}, Confirm: func(context.Context, process.Sought) error {
		stop = o.Stream()
		harness.Eventually(o.T, "the copy to wait", func() bool { return strings.Contains(o.Log.String(), "waiting for another process") })
		return nil
	}})
	o.must(err)
	out.AwaitText("a", "b", "a", "b")
	stop()
}
