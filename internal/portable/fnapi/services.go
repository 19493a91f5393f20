package fnapi

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"strings"
	"time"

	fnpb "github.com/apache/beam/sdks/v2/go/pkg/beam/model/fnexecution_v1"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
)

// services is what a worker calls.
type services struct {
	fnpb.UnimplementedBeamFnControlServer
	fnpb.UnimplementedBeamFnDataServer
	fnpb.UnimplementedBeamFnStateServer
	fnpb.UnimplementedBeamFnLoggingServer
	fnpb.UnimplementedProvisionServiceServer
	harness *Harness
}

func (s *services) caller(ctx context.Context) (*worker, error) {
	s.harness.mu.Lock()
	defer s.harness.mu.Unlock()
	for _, id := range metadata.ValueFromIncomingContext(ctx, "worker_id") {
		if w, ok := s.harness.workers[id]; ok {
			return w, nil
		}
	}
	return nil, status.Error(codes.NotFound, "this job has no worker with that id")
}

type duplex[Out, In any] interface {
	Send(Out) error
	Recv() (In, error)
}

// exchange serves one of a worker's streams until the worker ends. A stream that breaks ends the worker.
func exchange[Out, In any](w *worker, name string, stream duplex[Out, In], outgoing <-chan Out, receive func(In)) error {
	broke := func(err error) {
		if errors.Is(err, io.EOF) || status.Code(err) == codes.Canceled {
			err = fmt.Errorf("it closed its %s stream", name)
		} else {
			err = fmt.Errorf("its %s stream broke: %s", name, status.Convert(err).Message())
		}
		// How a process ended says more, and is about to be known.
		if w.launcher.process == nil || w.pause(exitDelay) {
			w.lose(err)
		}
	}
	// A frozen worker blocks both of these, until the return below cancels the stream.
	go w.guard(func() {
		for {
			message, err := stream.Recv()
			if err != nil {
				broke(err)
				return
			}
			receive(message)
		}
	})
	go w.guard(func() {
		for {
			select {
			case message := <-outgoing:
				if err := stream.Send(message); err != nil {
					broke(err)
					return
				}
			case <-w.ctx.Done():
				return
			}
		}
	})
	<-w.ctx.Done()
	return nil
}

const exitDelay = 2 * time.Second

func (s *services) Control(stream fnpb.BeamFnControl_ControlServer) error {
	w, err := s.caller(stream.Context())
	if err != nil {
		return err
	}
	w.connect()
	return exchange(w, "control", stream, w.instructions, w.answered)
}

func (s *services) GetProcessBundleDescriptor(_ context.Context, request *fnpb.GetProcessBundleDescriptorRequest) (*fnpb.ProcessBundleDescriptor, error) {
	s.harness.mu.Lock()
	defer s.harness.mu.Unlock()
	d, ok := s.harness.descriptors[request.GetProcessBundleDescriptorId()]
	if !ok {
		return nil, status.Errorf(codes.NotFound, "this job has no stage %q", request.GetProcessBundleDescriptorId())
	}
	return d, nil
}

func (s *services) Data(stream fnpb.BeamFnData_DataServer) error {
	w, err := s.caller(stream.Context())
	if err != nil {
		return err
	}
	return exchange(w, "data", stream, w.elements, func(e *fnpb.Elements) {
		for _, d := range e.GetData() {
			if m := w.mailboxOf(d.GetInstructionId()); m != nil {
				m.putOutput(output{name: d.GetTransformId(), data: d.GetData(), last: d.GetIsLast()})
			}
		}
		for _, t := range e.GetTimers() {
			if m := w.mailboxOf(t.GetInstructionId()); m != nil {
				m.putOutput(output{name: t.GetTimerFamilyId(), timers: true, data: t.GetTimers(), last: t.GetIsLast()})
			}
		}
	})
}

func (s *services) State(stream fnpb.BeamFnState_StateServer) error {
	w, err := s.caller(stream.Context())
	if err != nil {
		return err
	}
	return exchange(w, "state", stream, w.states, func(request *fnpb.StateRequest) {
		if m := w.mailboxOf(request.GetInstructionId()); m == nil || !m.putRequest(request) {
			w.refuse(request)
		}
	})
}

var levels = map[fnpb.LogEntry_Severity_Enum]slog.Level{
	fnpb.LogEntry_Severity_TRACE: slog.LevelDebug, fnpb.LogEntry_Severity_DEBUG: slog.LevelDebug, fnpb.LogEntry_Severity_WARN: slog.LevelWarn,
	fnpb.LogEntry_Severity_ERROR: slog.LevelError, fnpb.LogEntry_Severity_CRITICAL: slog.LevelError,
}

// Logging outlasts the other streams, because a failed teardown is reported only here.
func (s *services) Logging(stream fnpb.BeamFnLogging_LoggingServer) error {
	for {
		list, err := stream.Recv()
		if err != nil {
			return nil //nolint:nilerr // However it ends, the worker has nothing more to say.
		}
		for _, entry := range list.GetLogEntries() {
			var attrs []slog.Attr
			if step := entry.GetTransformId(); step != "" {
				attrs = append(attrs, slog.String("step", step))
			}
			s.harness.config.Log.LogAttrs(stream.Context(), levels[entry.GetSeverity()], strings.TrimSpace(entry.GetMessage()+"\n"+entry.GetTrace()), attrs...)
		}
	}
}

func (s *services) GetProvisionInfo(ctx context.Context, _ *fnpb.GetProvisionInfoRequest) (*fnpb.GetProvisionInfoResponse, error) {
	w, err := s.caller(ctx)
	if err != nil {
		return nil, err
	}
	h := s.harness
	return &fnpb.GetProvisionInfoResponse{Info: &fnpb.ProvisionInfo{
		PipelineOptions: h.config.Options, Dependencies: h.config.Artifacts.Of(w.launcher.id),
		ControlEndpoint: h.endpoint, LoggingEndpoint: h.endpoint, ArtifactEndpoint: h.endpoint,
	}}, nil
}
