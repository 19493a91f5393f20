package jobserver

import (
	"os"
	"runtime/pprof"
	"slices"
	"strings"
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	jobpb "github.com/apache/beam/sdks/v2/go/pkg/beam/model/jobmanagement_v1"

	"github.com/weirstream/weir/internal/portable/jobserver"
	"github.com/weirstream/weir/test/internal/harness"
	"github.com/weirstream/weir/test/internal/steps"
)

var (
	// serverFrames mark the goroutines of Weir, of its Kafka clients and store, and of gRPC servers.
	serverFrames = []string{"weir/internal/", "franz-go", "pebble", "grpc.(*Server).Serve("}
	// jobFrames mark goroutines that only a running job has.
	jobFrames = []string{"internal/portable/fnapi", "internal/app/process"}
)

func containsAny(text string, parts []string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}

// serverGoroutines counts those with one of the serverFrames. A Go worker leaves some of its own.
func serverGoroutines() (n int, stacks string) {
	var all strings.Builder
	_ = pprof.Lookup("goroutine").WriteTo(&all, 2)
	for stack := range strings.SplitSeq(all.String(), "\n\n") {
		if containsAny(stack, serverFrames) {
			n, stacks = n+1, stacks+stack+"\n\n"
		}
	}
	return n, stacks
}

// If a package moved and its frames did not, the test of leaks would pass whatever was left.
func TestARunningJobHasEveryFrameThatMarksALeak(t *testing.T) {
	j := harness.NewJob(t, 1)
	ints, limit := j.Sequence(2)
	limit.Store(1)
	seen := j.Trace(ints)
	defer startServer(j).submit(j.P, nil).cancel()
	seen.Await("0")
	_, stacks := serverGoroutines()
	for _, frame := range slices.Concat(serverFrames, jobFrames) {
		if !strings.Contains(stacks, frame) {
			t.Errorf("no goroutine has %q in its stack", frame)
		}
	}
}

// A job's port is served by a goroutine for as long as it is open.
func TestAHundredJobsLeaveNoGoroutinePortTopicOrFile(t *testing.T) {
	j := harness.NewJob(t, 1)
	scratch := t.TempDir()
	t.Setenv("TMPDIR", scratch)
	onBroker := startServer(j, func(cfg *jobserver.Config) { cfg.Defaults.StateDir = "" })
	onEmbedded := startServer(j, func(cfg *jobserver.Config) { cfg.Defaults.BootstrapServers, cfg.Defaults.StateDir = nil, "" })
	leftovers := func() []string {
		groups := must(j.Broker.Admin.ListGroups(t.Context()))(t).Groups()
		j.Broker.Client.ForceMetadataRefresh()
		return append(j.Broker.Topics("weir-job-"), slices.DeleteFunc(groups, func(g string) bool { return !strings.HasPrefix(g, "weir-job-") })...)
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
			j.NewPipeline()
			switch i % 5 {
			case 0:
				beam.ParDo(j.S, &steps.Faulty{In: "ProcessElement", By: "error"}, steps.Numbers(j.S, 1))
				job := s.submit(j.P, options)
				ends = append(ends, func() { job.await(jobpb.JobState_FAILED) })
			case 1:
				_, limit := j.Sequence(5)
				limit.Store(1)
				ends = append(ends, s.submit(j.P, options).cancel)
			default:
				steps.Numbers(j.S, 3)
				job := s.submit(j.P, options)
				ends = append(ends, func() { job.done() })
			}
		}
		for _, end := range slices.Backward(ends) {
			end()
		}
	}

	// The test's own Kafka client may have opened a few connections.
	const slack = 12
	defer func() {
		if n, stacks := serverGoroutines(); t.Failed() {
			t.Logf("%d goroutines, and %d before:\n%.60000s", n, before, stacks)
		}
	}()
	// A job's end tells its readers and Kafka clients to stop, and does not wait for their goroutines.
	harness.Eventually(t, "the goroutines to end", func() bool {
		n, stacks := serverGoroutines()
		return n <= before+slack && !containsAny(stacks, jobFrames)
	})
	harness.Eventually(t, "topics and groups to go", func() bool { return len(leftovers()) <= len(earlier) })
	if files := must(os.ReadDir(scratch))(t); len(files) > 0 {
		t.Errorf("left on disk: %v", files)
	}
}
