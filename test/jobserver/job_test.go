package jobserver

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	jobpb "github.com/apache/beam/sdks/v2/go/pkg/beam/model/jobmanagement_v1"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/options/jobopts"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/runners/universal"

	"github.com/weirstream/weir/internal/portable/jobserver"
	"github.com/weirstream/weir/test/internal/harness"
	"github.com/weirstream/weir/test/internal/script"
	"github.com/weirstream/weir/test/internal/steps"
)

func TestAServedJobHasTheModelOfOneInProcess(t *testing.T) {
	for name, build := range map[string]func(*harness.Job){
		"groups and combiners": func(j *harness.Job) {
			pairs := steps.Keyed(j.S, 7, steps.Numbers(j.S, 500))
			j.ExpectAll(beam.ParDo(j.S, steps.SumGroup, beam.GroupByKey(j.S, pairs)), steps.SumsByRemainder(500, 7))
			j.ExpectAll(beam.CombinePerKey(j.S, steps.Add, pairs), steps.SumsByRemainder(500, 7))
			j.Expect(beam.CoGroupByKey(j.S, steps.Keyed(j.S, 2, steps.Numbers(j.S, 3)), steps.Keyed(j.S, 1, steps.Numbers(j.S, 2))), "0: [0 2] [0 1]", "1: [1] []")
		},
		"a group of many pages": func(j *harness.Job) {
			groups := beam.GroupByKey(j.S, beam.ParDo(j.S, &steps.Padding{Size: 10_000}, steps.Numbers(j.S, 500)))
			j.Expect(beam.ParDo(j.S, &steps.WeighMemory{}, groups), "5000000")
		},
		"side inputs": func(j *harness.Job) {
			ints := steps.Numbers(j.S, 4)
			j.Expect(beam.ParDo(j.S, steps.PlusSingleton, ints, steps.Side(beam.Combine(j.S, steps.Add, ints))), "6", "7", "8", "9")
			j.Expect(beam.ParDo(j.S, steps.LookUp, steps.Numbers(j.S, 3), steps.Side(steps.Keyed(j.S, 2, ints))), "0: [0 2]", "1: [1 3]", "2: []")
		},
		"state and timers": func(j *harness.Job) {
			in := j.Play(script.Arrive(1, "a", 2), script.Arrive(2, "ab", 5), script.Arrive(7, "a", 3, 1), script.Arrive(12, "a", 4))
			j.Expect(steps.ReportState(j.S, steps.Fixed(j.S, 10*time.Second, in)), steps.StateAfter("a [0,10)", 1, 2, 3), steps.StateAfter("a [10,20)", 4), steps.StateAfter("ab [0,10)", 5))
		},
		"timers of several families": func(j *harness.Job) {
			in := j.Play(script.Arrive(1, "a", 1), script.WatermarkTo(4), script.Arrive(4, "b", 1), script.WatermarkTo(5.5))
			j.Expect(steps.Timers(j.S, in, steps.TimerPlans{"1": {{Family: "red", At: 5}, {Family: "blue", Tag: "x", At: 6}}}), "a red/", "a blue/x", "b red/", "b blue/x")
		},
		"a source that checkpoints": func(j *harness.Job) {
			ints, _ := j.Sequence(23)
			j.ExpectAll(ints, steps.NumberTexts(23))
		},
	} {
		t.Run(name, func(t *testing.T) {
			j := harness.NewJob(t, 4)
			build(j)
			j.Check(startServer(j).submit(j.P, nil).done())
		})
	}
}

func TestTheGoSDKSubmitsWithItsOwnClient(t *testing.T) {
	j := harness.NewJob(t, 4)
	j.ExpectAll(steps.Numbers(j.S, 10), steps.NumberTexts(10))
	t.Setenv("TMPDIR", t.TempDir()) // The SDK leaves a file there.
	endpoint, environment := *jobopts.Endpoint, *jobopts.EnvironmentType
	defer func() { *jobopts.Endpoint, *jobopts.EnvironmentType = endpoint, environment }()
	*jobopts.Endpoint, *jobopts.EnvironmentType = startServer(j).server.Addr(), "LOOPBACK"
	j.Check(must(universal.Execute(t.Context(), j.P))(t))
}

func TestAServedRestrictionThatOutgrowsTheEpochIsSplit(t *testing.T) {
	const n = 3000
	j := harness.NewJob(t, 1)
	var starts atomic.Int32
	counted := beam.ParDo(j.S, &steps.CountUp{Splits: 1, Padding: 50_000, OnStart: j.Hook(func(context.Context, any) { starts.Add(1) })}, beam.Create(j.S, n))
	j.ExpectAll(beam.DropValue(j.S, beam.Reshuffle(j.S, counted)), steps.NumberTexts(n))
	j.Check(startServer(j).submit(j.P, pipelineOptions{"internalParallelism": 64}).done())
	if starts.Load() < 2 {
		t.Error("the restriction ran in one piece")
	}
}

func TestAFailingJobNamesItsStepAndLeavesTheOthersRunning(t *testing.T) {
	j := harness.NewJob(t, 4)
	ints, limit := j.Sequence(20)
	limit.Store(10)
	j.ExpectAll(ints, steps.NumberTexts(20))
	s := startServer(j)
	steady := s.submit(j.P, nil)

	for _, method := range []string{"Setup", "StartBundle", "ProcessElement", "FinishBundle"} {
		p, root := beam.NewPipelineWithRoot()
		beam.ParDo(root.Scope("Guilty"), &steps.Faulty{In: method, By: "error"}, steps.Numbers(root, 8))
		harness.RequireError(t, fmt.Errorf("%s", s.submit(p, nil).await(jobpb.JobState_FAILED)), `weir: step "Guilty/`, "out of cheese")
	}
	harness.Eventually(t, "the metrics of the running job", func() bool { return len(harness.Counters(steady, "expect0")) == 10 })
	limit.Store(20)
	j.Check(steady.done())
}

func TestACancelledJobContinuesFromItsState(t *testing.T) {
	j := harness.NewJob(t, 4)
	ints, limit := j.Sequence(20)
	limit.Store(10)
	j.ExpectAll(ints, steps.NumberTexts(20))
	s, options := startServer(j), pipelineOptions{"application_id": j.Opts.ApplicationID}
	first := s.submit(j.P, options)
	harness.Eventually(t, "a commit", func() bool { return len(harness.Counters(first, "expect0")) == 10 })
	first.cancel()
	limit.Store(20)
	second := s.submit(j.P, options).done()
	j.Check(second)
	first.wantStates("STARTING", "RUNNING", "CANCELLING", "CANCELLED")
}

func TestANamedApplicationOnTheEmbeddedBrokerIsToldThatNothingIsKept(t *testing.T) {
	j := harness.NewJob(t, 1)
	steps.Numbers(j.S, 1)
	s := startServer(j, func(cfg *jobserver.Config) { cfg.Defaults.BootstrapServers = nil })
	if said := s.submit(j.P, pipelineOptions{"applicationId": "shop"}).await(jobpb.JobState_DONE); !strings.Contains(said, "keeps nothing") {
		t.Errorf("the job said %q", said)
	}
}
