// The SDK's harness would double the time of the race build.
//go:build !race

package test

import (
	"context"
	"fmt"
	"os"
	"runtime/pprof"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	jobpb "github.com/apache/beam/sdks/v2/go/pkg/beam/model/jobmanagement_v1"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/options/jobopts"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/runners/universal"
	"github.com/google/go-cmp/cmp"

	"github.com/weirstream/weir/internal/portable/jobserver"
)

func TestAServedJobHasTheModelOfOneInProcess(t *testing.T) {
	for name, build := range map[string]func(*job){
		"groups and combiners": func(j *job) {
			pairs := keyed(j.s, 7, numbers(j.s, 500))
			j.expectAll(beam.ParDo(j.s, sumGroup, beam.GroupByKey(j.s, pairs)), sumsByRemainder(500, 7))
			j.expectAll(beam.CombinePerKey(j.s, add, pairs), sumsByRemainder(500, 7))
			j.expect(beam.CoGroupByKey(j.s, keyed(j.s, 2, numbers(j.s, 3)), keyed(j.s, 1, numbers(j.s, 2))), "0: [0 2] [0 1]", "1: [1] []")
		},
		"a group of many pages": func(j *job) {
			groups := beam.GroupByKey(j.s, beam.ParDo(j.s, &padding{Size: 10_000}, numbers(j.s, 500)))
			j.expect(beam.ParDo(j.s, &weighMemory{}, groups), "5000000")
		},
		"side inputs": func(j *job) {
			ints := numbers(j.s, 4)
			j.expect(beam.ParDo(j.s, plusSingleton, ints, side(beam.Combine(j.s, add, ints))), "6", "7", "8", "9")
			j.expect(beam.ParDo(j.s, lookUp, numbers(j.s, 3), side(keyed(j.s, 2, ints))), "0: [0 2]", "1: [1 3]", "2: []")
		},
		"state and timers": func(j *job) {
			in := j.play(arrive(1, "a", 2), arrive(2, "ab", 5), arrive(7, "a", 3, 1), arrive(12, "a", 4))
			j.expect(reportState(j.s, fixed(j.s, 10*time.Second, in)), stateAfter("a [0,10)", 1, 2, 3), stateAfter("a [10,20)", 4), stateAfter("ab [0,10)", 5))
		},
		"timers of several families": func(j *job) {
			in := j.play(arrive(1, "a", 1), watermarkTo(4), arrive(4, "b", 1), watermarkTo(5.5))
			j.expect(alarms(j.s, in, alarmPlans{"1": {{Family: "red", At: 5}, {Family: "blue", Tag: "x", At: 6}}}), "a red/", "a blue/x", "b red/", "b blue/x")
		},
		"a source that checkpoints": func(j *job) {
			ints, _ := j.drip(23)
			j.expectAll(ints, numberTexts(23))
		},
	} {
		t.Run(name, func(t *testing.T) {
			j := newJob(t, 4)
			build(j)
			j.check(j.serve().submit(j.p, nil).done())
		})
	}
}

func TestTheGoSDKSubmitsWithItsOwnClient(t *testing.T) {
	j := newJob(t, 4)
	j.expectAll(numbers(j.s, 10), numberTexts(10))
	t.Setenv("TMPDIR", t.TempDir()) // The SDK leaves a file there.
	endpoint, environment := *jobopts.Endpoint, *jobopts.EnvironmentType
	defer func() { *jobopts.Endpoint, *jobopts.EnvironmentType = endpoint, environment }()
	*jobopts.Endpoint, *jobopts.EnvironmentType = j.serve().server.Addr(), "LOOPBACK"
	j.check(succeed(universal.Execute(t.Context(), j.p))(t))
}

func TestAServedRestrictionThatOutgrowsTheEpochIsSplit(t *testing.T) {
	const n = 3000
	j := newJob(t, 1)
	var starts atomic.Int32
	counted := beam.ParDo(j.s, &countUp{Splits: 1, Padding: 50_000, OnStart: j.hook(func(context.Context, any) { starts.Add(1) })}, beam.Create(j.s, n))
	j.expectAll(beam.DropValue(j.s, beam.Reshuffle(j.s, counted)), numberTexts(n))
	j.check(j.serve().submit(j.p, pipelineOptions{"internalParallelism": 64}).done())
	if starts.Load() < 2 {
		t.Error("the restriction ran in one piece")
	}
}

func TestAFailingJobNamesItsStepAndLeavesTheOthersRunning(t *testing.T) {
	j := newJob(t, 4)
	ints, flow := j.drip(20)
	flow.Store(10)
	j.expectAll(ints, numberTexts(20))
	s := j.serve()
	steady := s.submit(j.p, nil)

	for _, method := range []string{"Setup", "StartBundle", "ProcessElement", "FinishBundle"} {
		p, root := beam.NewPipelineWithRoot()
		beam.ParDo(root.Scope("Guilty"), &faulty{method, "error"}, numbers(root, 8))
		requireError(t, fmt.Errorf("%s", s.submit(p, nil).await(jobpb.JobState_FAILED)), `weir: step "Guilty/`, "out of cheese")
	}
	eventually(t, "the metrics of the running job", func() bool { return len(counters(steady, "expect0")) == 10 })
	flow.Store(20)
	j.check(steady.done())
}

func TestACancelledJobContinuesFromItsState(t *testing.T) {
	j := newJob(t, 4)
	ints, flow := j.drip(20)
	flow.Store(10)
	j.expectAll(ints, numberTexts(20))
	s, options := j.serve(), pipelineOptions{"application_id": j.opts.ApplicationID}
	first := s.submit(j.p, options)
	eventually(t, "a commit", func() bool { return len(counters(first, "expect0")) == 10 })
	first.cancel()
	flow.Store(20)
	second := s.submit(j.p, options).done()
	j.check(second)

	states := succeed(s.api.GetStateStream(t.Context(), &jobpb.GetJobStateRequest{JobId: first.id}))(t)
	var got []string
	for event, err := states.Recv(); err == nil; event, err = states.Recv() {
		got = append(got, event.GetState().String())
	}
	if diff := cmp.Diff([]string{"STARTING", "RUNNING", "CANCELLING", "CANCELLED"}, got); diff != "" {
		t.Errorf("states (-want +got):\n%s", diff)
	}
}

// serverGoroutines counts those of Weir, of its Kafka clients and of gRPC servers. A Go worker leaves some of its own.
func serverGoroutines() (n int, stacks string) {
	var all strings.Builder
	_ = pprof.Lookup("goroutine").WriteTo(&all, 2)
	for stack := range strings.SplitSeq(all.String(), "\n\n") {
		if slices.ContainsFunc([]string{"weir/internal/", "franz-go", "pebble", "grpc.(*Server).Serve("}, func(s string) bool { return strings.Contains(stack, s) }) {
			n, stacks = n+1, stacks+stack+"\n\n"
		}
	}
	return n, stacks
}

// A job's port is served by a goroutine for as long as it is open.
func TestAHundredJobsLeaveNoGoroutinePortTopicOrFile(t *testing.T) {
	j := newJob(t, 1)
	scratch := t.TempDir()
	t.Setenv("TMPDIR", scratch)
	onBroker := j.serve(func(cfg *jobserver.Config) { cfg.Defaults.StateDir = "" })
	onEmbedded := j.serve(func(cfg *jobserver.Config) { cfg.Defaults.BootstrapServers, cfg.Defaults.StateDir = nil, "" })
	leftovers := func() []string {
		groups := succeed(j.broker.admin.ListGroups(t.Context()))(t).Groups()
		j.broker.client.ForceMetadataRefresh()
		return append(j.broker.topics("weir-job-"), slices.DeleteFunc(groups, func(g string) bool { return !strings.HasPrefix(g, "weir-job-") })...)
	}
	earlier := leftovers()
	before, _ := serverGoroutines()

	for range 10 {
		var ends []func()
		for i := range 10 {
			s, options := onBroker, pipelineOptions{"internal_parallelism": "1"}
			if i%2 == 0 {
				s = onEmbedded
			}
			j.newPipeline()
			switch i % 5 {
			case 0:
				beam.ParDo(j.s, &faulty{"ProcessElement", "error"}, numbers(j.s, 1))
				job := s.submit(j.p, options)
				ends = append(ends, func() { job.await(jobpb.JobState_FAILED) })
			case 1:
				_, flow := j.drip(5)
				flow.Store(1)
				ends = append(ends, s.submit(j.p, options).cancel)
			default:
				numbers(j.s, 3)
				job := s.submit(j.p, options)
				ends = append(ends, func() { job.done() })
			}
		}
		for _, end := range slices.Backward(ends) {
			end()
		}
	}

	// The test's own Kafka client may have opened a few connections.
	const slack = 12
	eventually(t, "the goroutines to end", func() bool { n, _ := serverGoroutines(); return n <= before+slack })
	if n, stacks := serverGoroutines(); n > before+slack || strings.Contains(stacks, "internal/portable/fnapi") || strings.Contains(stacks, "internal/app/process") {
		t.Errorf("%d goroutines, and %d before:\n%.6000s", n, before, stacks)
	}
	eventually(t, "topics and groups to go", func() bool { return len(leftovers()) <= len(earlier) })
	if files := succeed(os.ReadDir(scratch))(t); len(files) > 0 {
		t.Errorf("left on disk: %v", files)
	}
}

func TestANamedApplicationOnTheEmbeddedBrokerIsToldThatNothingIsKept(t *testing.T) {
	j := newJob(t, 1)
	numbers(j.s, 1)
	s := j.serve(func(cfg *jobserver.Config) { cfg.Defaults.BootstrapServers = nil })
	if said := s.submit(j.p, pipelineOptions{"applicationId": "shop"}).await(jobpb.JobState_DONE); !strings.Contains(said, "keeps nothing") {
		t.Errorf("the job said %q", said)
	}
}
