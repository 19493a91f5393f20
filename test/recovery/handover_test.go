package recovery

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/runner"
	"github.com/weirstream/weir/test/internal/harness"
)

// watchedCopy is a copy with a log and a status page of its own.
type watchedCopy struct {
	t    *testing.T
	log  harness.LogBuffer
	page *runner.Monitor
	// mayFollow, if not nil, holds each follower before its first fetch until it is closed.
	mayFollow chan struct{}
	stop      func()
}

type holdingHandler struct {
	slog.Handler
	copy *watchedCopy
}

func (h holdingHandler) Handle(ctx context.Context, r slog.Record) error {
	if r.Message == "following" && h.copy.mayFollow != nil {
		select {
		case <-h.copy.mayFollow:
		case <-h.copy.t.Context().Done():
		}
	}
	return h.Handler.Handle(ctx, r)
}

func startWatched(j *harness.Job, stateDir string, mayFollow chan struct{}) *watchedCopy {
	c, opts := &watchedCopy{t: j.T, page: runner.NewMonitor(), mayFollow: mayFollow}, j.Opts
	opts.StateDir, opts.Monitor = stateDir, c.page
	opts.Logger = slog.New(holdingHandler{slog.NewTextHandler(&c.log, &slog.HandlerOptions{Level: slog.LevelDebug}), c})
	ctx, cancel := context.WithCancel(j.T.Context())
	var running sync.WaitGroup
	running.Go(func() {
		if _, err := j.TryWith(ctx, opts); err != nil {
			j.T.Errorf("a copy failed: %v", err)
		}
	})
	c.stop = func() {
		cancel()
		running.Wait()
	}
	j.T.Cleanup(func() {
		if c.stop(); j.T.Failed() {
			j.T.Logf("the log of the copy in %s:\n%s", stateDir, c.log.String())
		}
	})
	return c
}

func (c *watchedCopy) get(path string) (status int, body string) {
	reply := httptest.NewRecorder()
	c.page.ServeHTTP(reply, httptest.NewRequest(http.MethodGet, path, nil))
	return reply.Code, reply.Body.String()
}

// has reports whether the copy runs so many slots, and has caught up with so many others.
func (c *watchedCopy) has(j *harness.Job, running, warm int) bool {
	_, metrics := c.get("/metrics")
	return strings.Contains(metrics, fmt.Sprintf("weir_slots{application=%q,state=\"running\"} %d\n", j.Opts.ApplicationID, running)) &&
		strings.Contains(metrics, fmt.Sprintf("weir_followed_slots{application=%q,state=\"warm\"} %d\n", j.Opts.ApplicationID, warm))
}

func (c *watchedCopy) awaitReady(j *harness.Job, running, warm int) {
	c.t.Helper()
	harness.Eventually(c.t, fmt.Sprintf("a copy to be ready with %d slots and %d standbys", running, warm), func() bool {
		status, _ := c.get("/readyz")
		return status == http.StatusOK && c.has(j, running, warm)
	})
}

func TestARestartedCopyKeepsItsFilesAndGetsSlotsOnlyOnceItHasCaughtUp(t *testing.T) {
	j := harness.NewJob(t, 4)
	j.Opts.SessionTimeout = time.Second
	in, out := countWithLocalLogs(j)
	owner := startWatched(j, t.TempDir(), nil)
	owner.awaitReady(j, 4, 0)

	mayFollow := make(chan struct{})
	back := startWatched(j, j.Opts.StateDir, mayFollow)
	harness.Eventually(t, "the files of the slots that it does not follow to go", func() bool {
		return strings.Count(back.log.String(), "removed the local files") >= 2
	})
	in.WriteText(0, "3", "15")
	out.AwaitText("3 before 10")
	ready, phase := back.get("/readyz")
	if healthy, _ := back.get("/healthz"); !back.has(j, 0, 0) || ready == http.StatusOK || phase != "warming\n" || healthy != http.StatusOK {
		t.Errorf("before it has caught up, the copy has slots, or is %q with the statuses %d and %d", phase, ready, healthy)
	}

	close(mayFollow)
	back.awaitReady(j, 2, 0)
	owner.awaitReady(j, 2, 0)
	in.WriteText(0, "25")
	out.AwaitText("3 before 10", "1 before 20")
	if log := back.log.String(); strings.Count(log, "removed the local files") != 2 || strings.Contains(log, " from=0 ") {
		t.Error("the copy has lost files that it needed, or has not used them")
	}
}

func TestAStandbyTakesOverWithWhatItHasFollowed(t *testing.T) {
	j := harness.NewJob(t, 4)
	j.Opts.Standbys = 1
	in, out := countWithLocalLogs(j)
	first := startWatched(j, j.Opts.StateDir, nil)
	first.awaitReady(j, 4, 0)
	second := startWatched(j, t.TempDir(), nil)
	second.awaitReady(j, 2, 2)
	first.awaitReady(j, 2, 2)
	in.WriteText(0, "3")
	j.AwaitNoLag(in)

	before := len(second.log.String())
	first.stop()
	in.WriteText(0, "4", "15")
	out.AwaitText("4 before 10")
	second.awaitReady(j, 4, 0)
	log := second.log.String()[before:]
	if strings.Count(log, "standby=true caught_up=true") != 2 || strings.Contains(log, " from=0 ") || strings.Contains(log, "reading the local log") {
		t.Errorf("the standby did not take two slots as they were:\n%s", log)
	}
}

func TestAStandbyEndsTheTransactionThatItsOwnerHasLeftOpen(t *testing.T) {
	j := harness.NewJob(t, 1)
	j.Opts.Standbys, j.Opts.TransactionTimeout = 1, 2*harness.HangLimit
	in, out := j.CreateTopic("in", 1), j.CreateTopic("out", 1)
	copyTopic(j, in, out, func(context.Context, any) {})
	owner := startWatched(j, j.Opts.StateDir, nil)
	in.WriteText(0, "before")
	out.AwaitText("before")
	standby := startWatched(j, t.TempDir(), nil)
	standby.awaitReady(j, 0, 1)

	// This stands for the owner's last transaction, and outlasts the test unless someone ends it.
	id, err := os.ReadFile(filepath.Join(j.Opts.StateDir, j.Opts.ApplicationID, "id"))
	if err != nil {
		t.Fatal(err)
	}
	last, err := kgo.NewClient(kgo.SeedBrokers(j.Broker.Addr), kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.TransactionalID(j.Opts.ApplicationID+"-"+string(id)), kgo.TransactionTimeout(j.Opts.TransactionTimeout))
	if err == nil {
		defer last.Close()
		err = last.BeginTransaction()
	}
	if err == nil {
		err = last.ProduceSync(t.Context(), &kgo.Record{Topic: j.StateTopic(), Key: []byte("s"), Value: []byte("never committed")},
			&kgo.Record{Topic: out.Name, Value: []byte("never committed")}).FirstErr()
	}
	if err != nil {
		t.Fatal(err)
	}
	owner.stop()
	in.WriteText(0, "after")
	out.AwaitText("before", "after")
	harness.Eventually(t, "the standby to say what it has done", func() bool { return strings.Contains(standby.log.String(), "aborted the open transaction") })
}
