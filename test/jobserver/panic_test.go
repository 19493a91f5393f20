package jobserver

import (
	"context"
	"log/slog"
	"strings"
	"sync/atomic"
	"testing"

	jobpb "github.com/apache/beam/sdks/v2/go/pkg/beam/model/jobmanagement_v1"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/weirstream/weir/internal/portable/jobserver"
	"github.com/weirstream/weir/test/internal/harness"
	"github.com/weirstream/weir/test/internal/steps"
)

// touchyLog panics at the message that it is set to, on whichever goroutine logs it.
type touchyLog struct {
	slog.Handler
	at *atomic.Value
}

func (l touchyLog) WithAttrs(attrs []slog.Attr) slog.Handler {
	return touchyLog{l.Handler.WithAttrs(attrs), l.at}
}

func (l touchyLog) Handle(ctx context.Context, r slog.Record) error {
	if l.at.CompareAndSwap(r.Message, "") {
		panic("out of ink")
	}
	return l.Handler.Handle(ctx, r)
}

func TestAPanicFailsOnlyItsOwnJobOrCall(t *testing.T) {
	j := harness.NewJob(t, 1)
	j.ExpectAll(steps.Numbers(j.S, 3), steps.NumberTexts(3))
	var at atomic.Value
	s := startServer(j, func(cfg *jobserver.Config) { cfg.Log = slog.New(touchyLog{cfg.Log.Handler(), &at}) })

	at.Store("job started")
	if said := s.submit(j.P, nil).await(jobpb.JobState_FAILED); !strings.Contains(said, "panicked") || !strings.Contains(said, "out of ink") {
		t.Errorf("the job said %q", said)
	}
	at.Store("refused a job")
	if _, err := s.prepare(nil, nil); status.Code(err) != codes.Internal {
		t.Errorf("the call gave %v", err)
	}
	j.Check(s.submit(j.P, nil).done())
	if n := strings.Count(j.Log.String(), "recovered from a panic"); n != 2 {
		t.Errorf("the log has %d panics, want 2", n)
	}
}
