package test

import (
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/weirstream/weir/kafkaio"
)

// countWindows builds one version of a job that counts records in windows. Between is what differs.
func countWindows(j *job, in, out userTopic, between func(beam.PCollection) beam.PCollection) {
	j.newPipeline()
	records := kafkaio.Read(j.s, j.cluster(), in.name, kafkaio.EventTime(recordTime))
	counts := beam.CombinePerKey(j.s, add, fixed(j.s, 10*time.Second, beam.ParDo(j.s, countOne, between(records))))
	kafkaio.Write(j.s, j.cluster(), out.name, beam.ParDo(j.s, sumRecord, counts))
}

func unchanged(records beam.PCollection) beam.PCollection { return records }

func TestAnOpenWindowSurvivesAddedAndRemovedSteps(t *testing.T) {
	eachParallelism(t, func(_ *testing.T, j *job) {
		in, out := j.topic("in", 1), j.topic("out", 1)
		stateless := func(records beam.PCollection) beam.PCollection { return beam.ParDo(j.s, &failOn{}, records) }
		for _, between := range []func(beam.PCollection) beam.PCollection{unchanged, stateless, unchanged} {
			countWindows(j, in, out, between)
			in.writeText(0, "1")
			stop := j.stream()
			j.awaitNoLag(in)
			stop()
		}

		countWindows(j, in, out, func(records beam.PCollection) beam.PCollection { return beam.Reshuffle(j.s.Scope("New"), records) })
		in.writeText(0, "2", "15")
		stop := j.stream()
		out.awaitText("4 before 10")
		j.awaitNoLag(in)
		eventually(j.t, "every slot's first commit", func() bool { return len(j.groupOffsets()[j.shuffleTopic()]) == j.opts.Parallelism })
		stop()

		countWindows(j, in, out, unchanged)
		j.fails(`"New/`, "removed or renamed", "new application id")
	})
}

func TestAStepThatWouldTakeAnothersNumberIsRefused(t *testing.T) {
	j := newJob(t, 1)
	beam.Impulse(j.s)
	j.run()

	j.newPipeline()
	beam.Impulse(j.s)
	beam.Impulse(j.s)
	j.fails(`"Impulse'1"`, "by position", "scope")
}

func TestBinariesWithOtherStatefulStepsCannotShareAGroup(t *testing.T) {
	j := newJob(t, 4)
	in, out := j.topic("in", 1), j.topic("out", 1)
	countWindows(j, in, out, unchanged)
	in.writeText(0, "1")
	stop := j.stream()
	j.awaitNoLag(in)

	other := &job{t: t, opts: j.opts, broker: j.broker}
	countWindows(other, in, out, func(records beam.PCollection) beam.PCollection { return beam.Reshuffle(other.s, records) })
	other.fails("stateful steps differ", "stop them")

	in.writeText(0, "15")
	out.awaitText("1 before 10")
	stop()
}

func TestAMissingInternalTopicIsRefusedAndNotCreatedAgain(t *testing.T) {
	for _, topic := range []func(*job) string{(*job).shuffleTopic, (*job).stateTopic} {
		j := newJob(t, 1)
		numbers(j.s, 3)
		j.run()
		if _, err := j.broker.admin.DeleteTopic(t.Context(), topic(j)); err != nil {
			t.Fatal(err)
		}
		eventually(t, "the deletion", func() bool { return len(j.broker.topics(j.opts.ApplicationID)) == 1 })

		j.fails("internal topic "+topic(j)+" is missing", "new application id")
		if topics := j.broker.topics(j.opts.ApplicationID); len(topics) != 1 {
			t.Errorf("the refused job left %v", topics)
		}
	}
}

func TestAGroupThatHasOutlivedBothInternalTopicsIsRefused(t *testing.T) {
	j := newJob(t, 1)
	in, out := j.topic("in", 1), j.topic("out", 1)
	countWindows(j, in, out, unchanged)
	in.writeText(0, "1")
	stop := j.stream()
	j.awaitNoLag(in)
	stop()
	if _, err := j.broker.admin.DeleteTopics(t.Context(), j.shuffleTopic(), j.stateTopic()); err != nil {
		t.Fatal(err)
	}
	eventually(t, "the deletion", func() bool { return len(j.broker.topics(j.opts.ApplicationID)) == 2 })

	j.fails(j.stateTopic()+" is missing or empty", "has committed offsets", "weir app reset")
	j.createInternalTopics()
	j.fails(j.stateTopic()+" is missing or empty", "has committed offsets", "weir app reset")
}

func TestAShuffleTopicThatWasCreatedAgainIsRefused(t *testing.T) {
	j := newJob(t, 1)
	in, out := j.topic("in", 1), j.topic("out", 1)
	countWindows(j, in, out, unchanged)
	in.writeText(0, "1", "15")
	stop := j.stream()
	out.await(1)
	stop()
	if _, err := j.broker.admin.DeleteTopic(t.Context(), j.shuffleTopic()); err != nil {
		t.Fatal(err)
	}
	eventually(t, "the deletion", func() bool { return len(j.broker.topics(j.opts.ApplicationID)) == 3 })

	j.topic("shuffle", 1, "retention.ms", "-1")
	j.fails(j.shuffleTopic()+", partition 0 ends at offset 0", "weir app reset")
}

func TestAnInternalTopicThatCouldLoseRecordsIsRefused(t *testing.T) {
	for _, c := range []struct {
		topic      func(*job) string
		key, value string
	}{
		{(*job).shuffleTopic, "retention.ms", "60000"},
		{(*job).stateTopic, "cleanup.policy", "delete"},
	} {
		j := newJob(t, 1)
		beam.Impulse(j.s)
		j.run()
		if _, err := j.broker.admin.AlterTopicConfigs(t.Context(), []kadm.AlterConfig{{Name: c.key, Value: &c.value}}, c.topic(j)); err != nil {
			t.Fatal(err)
		}
		eventually(t, "the broker to apply the setting", func() bool {
			_, err := j.try(t.Context())
			return err != nil
		})
		j.fails(c.topic(j), c.key+"="+c.value, "change that setting")
	}
}
