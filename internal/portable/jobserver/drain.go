package jobserver

import (
	"context"

	jobpb "github.com/apache/beam/sdks/v2/go/pkg/beam/model/jobmanagement_v1"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// Drain answers once the request is in Kafka, so that a job which is DRAINING drains whatever becomes of this server.
func (s *service) Drain(ctx context.Context, request *jobpb.DrainJobRequest) (*jobpb.DrainJobResponse, error) {
	j, err := s.find(request.GetJobId())
	if err != nil {
		return nil, err
	}
	if err := j.drain(ctx); err != nil {
		return nil, err
	}
	return &jobpb.DrainJobResponse{State: j.history.current().GetState()}, nil
}

// drain leaves a job that has ended as it is.
func (j *job) drain(ctx context.Context) error {
	answer := make(chan error, 1)
	select {
	case j.drains <- answer:
	case <-j.ended:
		return nil
	case <-ctx.Done():
		return status.FromContextError(ctx.Err()).Err()
	}
	select {
	case err := <-answer:
		if err != nil {
			return status.Error(codes.FailedPrecondition, "weir: "+err.Error())
		}
		j.history.enter(jobpb.JobState_DRAINING)
	case <-j.ended:
	}
	return nil
}
