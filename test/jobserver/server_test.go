package jobserver

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"strings"
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/metrics"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/runtime/graphx"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/runtime/metricsx"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/log"
	jobpb "github.com/apache/beam/sdks/v2/go/pkg/beam/model/jobmanagement_v1"
	pipepb "github.com/apache/beam/sdks/v2/go/pkg/beam/model/pipeline_v1"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/runners/universal/extworker"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/weirstream/weir/internal/portable/artifact"
	"github.com/weirstream/weir/internal/portable/jobserver"
	"github.com/weirstream/weir/test/internal/harness"
)

// testServer is a job server, a client of it, and a pool of Go workers for its jobs.
type testServer struct {
	t      *testing.T
	server *jobserver.Server
	conn   *grpc.ClientConn
	api    jobpb.JobServiceClient
	pool   *extworker.Loopback
}

// startServer starts a server whose jobs use the job's broker.
func startServer(j *harness.Job, adjust ...func(*jobserver.Config)) *testServer {
	cfg := jobserver.Config{Staging: artifact.Limits{Bytes: 1 << 20, Files: 3}, Log: slog.New(slog.NewTextHandler(&j.Log, nil))}
	cfg.Defaults.BootstrapServers, cfg.Defaults.StateDir = j.Opts.BootstrapServers, j.T.TempDir()
	for _, f := range adjust {
		f(&cfg)
	}
	s := &testServer{t: j.T}
	s.pool = must(extworker.StartLoopback(context.Background(), 0))(j.T)
	s.server = must(jobserver.Start(cfg))(j.T)
	s.conn = dial(j.T, s.server.Addr())
	s.api = jobpb.NewJobServiceClient(s.conn)
	j.T.Cleanup(func() {
		s.server.Close()
		_ = s.pool.Stop(context.Background())
		log.SetLogger(&log.Structural{}) // A worker takes the logger over.
	})
	return s
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func dial(t *testing.T, address string) *grpc.ClientConn {
	conn := must(grpc.NewClient(address, grpc.WithTransportCredentials(insecure.NewCredentials())))(t)
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}

func (s *testServer) marshal(p *beam.Pipeline) *pipepb.Pipeline {
	edges, _, err := p.Build()
	if err != nil {
		s.t.Fatal(err)
	}
	environment := must(graphx.CreateEnvironment(s.t.Context(), "beam:env:external:v1", s.pool.EnvironmentConfig))(s.t)
	return must(graphx.Marshal(edges, &graphx.Options{Environment: environment}))(s.t)
}

type pipelineOptions map[string]any

func (s *testServer) prepare(pipeline *pipepb.Pipeline, options pipelineOptions) (*jobpb.PrepareJobResponse, error) {
	fields := map[string]any{}
	for name, value := range options {
		fields["beam:option:"+name+":v1"] = value
	}
	return s.api.Prepare(s.t.Context(), &jobpb.PrepareJobRequest{JobName: "test", Pipeline: pipeline, PipelineOptions: must(structpb.NewStruct(fields))(s.t)})
}

// submission is a job that runs on a server. It is a beam.PipelineResult.
type submission struct {
	*testServer
	id       string
	pipeline *pipepb.Pipeline
}

func (s *testServer) submit(p *beam.Pipeline, options pipelineOptions) submission {
	s.t.Helper()
	pipeline := s.marshal(p)
	return s.run(pipeline, must(s.prepare(pipeline, options))(s.t))
}

func (s *testServer) run(pipeline *pipepb.Pipeline, prepared *jobpb.PrepareJobResponse) submission {
	s.t.Helper()
	return submission{s, must(s.api.Run(s.t.Context(), &jobpb.RunJobRequest{PreparationId: prepared.GetPreparationId()}))(s.t).GetJobId(), pipeline}
}

// await requires that the job ends in the given state, and returns its messages.
func (s submission) await(want jobpb.JobState_Enum) string {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(s.t.Context(), harness.HangLimit)
	defer cancel()
	stream := must(s.api.GetMessageStream(ctx, &jobpb.JobMessagesRequest{JobId: s.id}))(s.t)
	var messages []string
	for last := jobpb.JobState_UNSPECIFIED; ; {
		switch event, err := stream.Recv(); {
		case errors.Is(err, io.EOF) && last == want:
			return strings.Join(messages, "\n")
		case err != nil:
			s.t.Fatalf("the job is %v (%v), want %v; it said:\n%s", last, err, want, strings.Join(messages, "\n"))
		case event.GetStateResponse() != nil:
			last = event.GetStateResponse().GetState()
		default:
			messages = append(messages, event.GetMessageResponse().GetMessageText())
		}
	}
}

func (s submission) done() submission {
	s.t.Helper()
	s.await(jobpb.JobState_DONE)
	return s
}

func (s submission) cancel() {
	s.t.Helper()
	must(s.api.Cancel(s.t.Context(), &jobpb.CancelJobRequest{JobId: s.id}))(s.t)
	s.await(jobpb.JobState_CANCELLED)
}

func (s submission) JobID() string { return s.id }

func (s submission) Metrics() metrics.Results {
	all := must(s.api.GetJobMetrics(s.t.Context(), &jobpb.GetJobMetricsRequest{JobId: s.id}))(s.t).GetMetrics()
	return *metricsx.FromMonitoringInfos(s.pipeline, all.GetAttempted(), all.GetCommitted())
}
