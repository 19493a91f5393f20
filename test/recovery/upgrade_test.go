package recovery

import (
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/weirstream/weir/kafkaio"
	"github.com/weirstream/weir/test/internal/harness"
	"github.com/weirstream/weir/test/internal/steps"
)

// countWindows builds one version of a job that counts records in windows. Between is what differs.
func countWindows(j *harness.Job, in, out harness.Topic, between func(beam.PCollection) beam.PCollection) {
	j.NewPipeline()
	records := kafkaio.Read(j.S, j.Cluster(), in.Name, kafkaio.EventTime(steps.RecordTime))
	counts := beam.CombinePerKey(j.S, steps.Add, steps.Fixed(j.S, 10*time.Second, beam.ParDo(j.S, steps.CountOne, between(records))))
	kafkaio.Write(j.S, j.Cluster(), out.Name, beam.ParDo(j.S, steps.SumRecord, counts))
}

func unchanged(records beam.PCollection) beam.PCollection { return records }

func TestAnOpenWindowSurvivesAddedAndRemovedSteps(t *testing.T) {
	harness.EachParallelism(t, func(_ *testing.T, j *harness.Job) {
		in, out := j.CreateTopic("in", 1), j.CreateTopic("out", 1)
		stateless := func(records beam.PCollection) beam.PCollection { return beam.ParDo(j.S, &showRecord{}, records) }
		for _, between := range []func(beam.PCollection) beam.PCollection{unchanged, stateless, unchanged} {
			countWindows(j, in, out, between)
			in.WriteText(0, "1")
			stop := j.Stream()
			j.AwaitNoLag(in)
			stop()
		}

		countWindows(j, in, out, func(records beam.PCollection) beam.PCollection { return beam.Reshuffle(j.S.Scope("New"), records) })
		in.WriteText(0, "2", "15")
		stop := j.Stream()
		out.AwaitText("4 before 10")
		j.AwaitNoLag(in)
		harness.Eventually(j.T, "every slot's first commit", func() bool { return len(j.GroupOffsets()[j.ShuffleTopic()]) == j.Opts.Parallelism })
		stop()

		countWindows(j, in, out, unchanged)
		j.Fails(`"New/`, "removed or renamed", "--weir_drop_state New")
	})
}

func TestAStepThatWouldTakeAnothersNumberIsRefused(t *testing.T) {
	j := harness.NewJob(t, 1)
	beam.Impulse(j.S)
	j.Run()

	j.NewPipeline()
	beam.Impulse(j.S)
	beam.Impulse(j.S)
	j.Fails(`"Impulse'1"`, "by position", "scope")
}

func TestBinariesWithOtherStatefulStepsCannotShareAGroup(t *testing.T) {
	j := harness.NewJob(t, 4)
	in, out := j.CreateTopic("in", 1), j.CreateTopic("out", 1)
	countWindows(j, in, out, unchanged)
	in.WriteText(0, "1")
	stop := j.Stream()
	j.AwaitNoLag(in)

	other := &harness.Job{T: t, Opts: j.Opts, Broker: j.Broker}
	other.Opts.SessionTimeout = 6 * time.Second // It waits that long, in case the first copy is dead.
	countWindows(other, in, out, func(records beam.PCollection) beam.PCollection { return beam.Reshuffle(other.S, records) })
	other.Fails("stateful steps differ", "stop them")

	in.WriteText(0, "15")
	out.AwaitText("1 before 10")
	stop()
}

func TestAMissingInternalTopicIsRefusedAndNotCreatedAgain(t *testing.T) {
	for _, topic := range []func(*harness.Job) string{(*harness.Job).ShuffleTopic, (*harness.Job).StateTopic} {
		j := harness.NewJob(t, 1)
		steps.Numbers(j.S, 3)
		j.Run()
		if _, err := j.Broker.Admin.DeleteTopic(t.Context(), topic(j)); err != nil {
			t.Fatal(err)
		}
		harness.Eventually(t, "the deletion", func() bool { return len(j.Broker.LastingTopics(j.Opts.ApplicationID)) == 1 })

		j.Fails("internal topic "+topic(j)+" is missing", "new application id")
		if topics := j.Broker.LastingTopics(j.Opts.ApplicationID); len(topics) != 1 {
			t.Errorf("the refused job left %v", topics)
		}
	}
}

func TestAGroupThatHasOutlivedBothInternalTopicsIsRefused(t *testing.T) {
	j := harness.NewJob(t, 1)
	in, out := j.CreateTopic("in", 1), j.CreateTopic("out", 1)
	countWindows(j, in, out, unchanged)
	in.WriteText(0, "1")
	stop := j.Stream()
	j.AwaitNoLag(in)
	stop()
	if _, err := j.Broker.Admin.DeleteTopics(t.Context(), j.ShuffleTopic(), j.StateTopic()); err != nil {
		t.Fatal(err)
	}
	harness.Eventually(t, "the deletion", func() bool { return len(j.Broker.LastingTopics(j.Opts.ApplicationID)) == 2 })

	j.Fails(j.StateTopic()+" is missing or empty", "has committed offsets", "weir app reset")
	createInternalTopics(j)
	j.Fails(j.StateTopic()+" is missing or empty", "has committed offsets", "weir app reset")
}

func TestAShuffleTopicThatWasCreatedAgainIsRefused(t *testing.T) {
	j := harness.NewJob(t, 1)
	in, out := j.CreateTopic("in", 1), j.CreateTopic("out", 1)
	countWindows(j, in, out, unchanged)
	in.WriteText(0, "1", "15")
	stop := j.Stream()
	out.Await(1)
	stop()
	if _, err := j.Broker.Admin.DeleteTopic(t.Context(), j.ShuffleTopic()); err != nil {
		t.Fatal(err)
	}
	harness.Eventually(t, "the deletion", func() bool { return len(j.Broker.LastingTopics(j.Opts.ApplicationID)) == 3 })

	j.CreateTopic("shuffle", 1, "retention.ms", "-1")
	j.Fails(j.ShuffleTopic()+", partition 0 ends at offset 0", "weir app reset")
}

func TestAnInternalTopicThatCouldLoseRecordsIsRefused(t *testing.T) {
	for _, c := range []struct {
		topic      func(*harness.Job) string
		key, value string
	}{
		{(*harness.Job).ShuffleTopic, "retention.ms", "60000"},
		{(*harness.Job).StateTopic, "cleanup.policy", "delete"},
	} {
		j := harness.NewJob(t, 1)
		beam.Impulse(j.S)
		j.Run()
		if _, err := j.Broker.Admin.AlterTopicConfigs(t.Context(), []kadm.AlterConfig{{Name: c.key, Value: &c.value}}, c.topic(j)); err != nil {
			t.Fatal(err)
		}
		harness.Eventually(t, "the broker to apply the setting", func() bool {
			_, err := j.Try(t.Context())
			return err != nil
		})
		j.Fails(c.topic(j), c.key+"="+c.value, "change that setting")
	}
}
