package operations

import (
	"fmt"
	"slices"
	"strings"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/weirstream/weir/internal/status/monitor"
	"github.com/weirstream/weir/kafkaio"
	"github.com/weirstream/weir/test/internal/harness"
)

func statusAndSeekFollowAPattern(o appCommand) {
	// The pattern also fits the internal topics.
	out, w := o.CreateTopic("out", 1), attachMonitor(o.Job)
	build := func(opts ...kafkaio.ReadOption) {
		o.NewPipeline()
		kafkaio.Write(o.S, o.Cluster(), out.Name, beam.Reshuffle(o.S, kafkaio.ReadPattern(o.S, o.Cluster(), o.Opts.ApplicationID+"-.*", opts...)))
	}
	build()
	o.Fails("would go round for ever", "kafkaio.Except(`"+out.Name+"`)")
	build(kafkaio.Except(out.Name))

	stop := o.Stream()
	w.await("a pattern with no topic", func(s monitor.Status) bool { return len(s.Unlisted) == 1 })
	eu, us, gone := o.CreateTopic("eu", 2), o.CreateTopic("us", 1), o.CreateTopic("gone", 3)
	eu.WriteText(0, "eu0")
	eu.WriteText(1, "eu1")
	us.WriteText(0, "us")
	gone.WriteText(2, "gone")
	out.AwaitText("eu0", "eu1", "us", "gone")
	o.AwaitNoLag(eu)
	w.await("six partitions", func(s monitor.Status) bool { return len(s.Sources) == 6 && len(s.Unlisted) == 0 })

	_, err := o.Broker.Admin.DeleteTopic(o.T.Context(), gone.Name)
	o.must(err)
	harness.Eventually(o.T, "the news of the deletion", func() bool { return strings.Contains(o.Log.String(), "without what was unread in it") })
	us.WriteText(0, "after")
	out.AwaitText("eu0", "eu1", "us", "gone", "after")
	o.awaitStatus("no lag in three partitions", func(s appStatus) bool { return s.caughtUp() && len(s.Sources) == 3 })
	stop()

	o.CreateTopic("new", 1).WriteText(0, "new")
	o.app("status", 0, "Lag: 1 record in the sources")
	o.app("seek --to-start --yes --topic "+gone.Name, 1, "do not have the topic "+gone.Name)
	o.app("seek --to-start --dry-run", 0, "4 offsets will be read again", "are gone, so their positions stay: "+gone.Name)
	o.app("seek --to-start --yes --topic "+eu.Name, 0, "2 offsets will be read again")
	o.Opts.Parallelism, o.Opts.Rescale, o.Opts.Monitor = 2, true, nil
	o.copyUntil(out, "eu0", "eu1", "us", "gone", "after", "eu0", "eu1", "new")
	o.app("status", 0, "Lag: 0 records in the sources")
}

func aListChangesWithItsPositionsKept(o appCommand) {
	a, out, later := o.CreateTopic("a", 2), o.CreateTopic("out", 1), o.Opts.ApplicationID+"-later"
	build := func(topics ...string) {
		o.NewPipeline()
		kafkaio.Write(o.S, o.Cluster(), out.Name, kafkaio.ReadTopics(o.S, o.Cluster(), topics))
	}
	build(a.Name, later)
	a.WriteText(1, "a1")
	stop := o.Stream()
	out.AwaitText("a1")
	o.app("status", 0, "The lag is unknown: topic "+later)
	if log := o.Log.String(); !strings.Contains(log, "there is no such topic yet") {
		o.T.Errorf("no warning names the missing topic:\n%s", log)
	}
	b := o.CreateTopic("later", 1)
	b.WriteText(0, "b1")
	out.AwaitText("a1", "b1")
	stop()

	build(later)
	a.WriteText(1, "a2")
	b.WriteText(0, "b2")
	stop = o.Stream()
	out.AwaitText("a1", "b1", "b2")
	o.awaitStatus("no lag in the one topic", func(s appStatus) bool { return s.caughtUp() && len(s.Sources) == 1 })
	stop()

	build(a.Name, later)
	o.copyUntil(out, "a1", "b1", "b2", "a2")
}

func aLongListStillNamesItsMissingTopic(o appCommand) {
	first := o.CreateTopic("first", 1)
	topics := []string{first.Name}
	for i := range 30 {
		topics = append(topics, fmt.Sprintf("%s-missing-%02d", o.Opts.ApplicationID, i))
	}
	kafkaio.ReadTopics(o.S, o.Cluster(), topics)
	first.WriteText(0, "a")
	defer o.Stream()()
	o.AwaitNoLag(first)
	o.app("status", 0, "The lag is unknown", topics[30])
}

func seekRefusesToPassOverAListOnAnotherCluster(o appCommand) {
	in, out := o.copyTopic()
	other := o.otherCluster("far", "further")
	kafkaio.Write(o.S, o.Cluster(), out.Name, kafkaio.ReadPattern(o.S, other, "f.*r"))
	w := attachMonitor(o.Job)
	stop := o.Stream()
	out.AwaitText("a", "b", "a", "a")
	o.AwaitNoLag(in)
	w.await("no lag in three partitions", func(s monitor.Status) bool {
		return len(s.Sources) == 3 && !slices.ContainsFunc(s.Sources, func(s monitor.Source) bool { return s.Lag == nil || *s.Lag > 0 })
	})
	stop()
	o.app("seek --to-start --yes", 1, "--source-bootstrap-servers")
	o.app("seek --to-start --yes --source-bootstrap-servers "+other.BootstrapServers[0], 0, "4 offsets will be read again")
}
