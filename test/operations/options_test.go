package operations

import (
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/google/go-cmp/cmp"

	"github.com/weirstream/weir/runner"
	"github.com/weirstream/weir/test/internal/harness"
	"github.com/weirstream/weir/test/internal/steps"
)

func TestABadOptionIsRefusedByName(t *testing.T) {
	file := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(file, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	for says, spoil := range map[string]func(*runner.Options){
		"--weir_application_id":       func(o *runner.Options) { o.ApplicationID = "" },
		`application id "../up"`:      func(o *runner.Options) { o.ApplicationID = "../up" },
		"at most 200":                 func(o *runner.Options) { o.ApplicationID = strings.Repeat("a", 201) },
		"--weir_parallelism":          func(o *runner.Options) { o.Parallelism = -1 },
		"1 to 1024, not 1025":         func(o *runner.Options) { o.Parallelism = 1025 },
		"--weir_replication_factor":   func(o *runner.Options) { o.ReplicationFactor = -1 },
		"INVALID_REPLICATION":         func(o *runner.Options) { o.ReplicationFactor = 3 },
		"--weir_commit_interval":      func(o *runner.Options) { o.CommitInterval = -time.Second },
		"--weir_commit_gap":           func(o *runner.Options) { o.CommitGap = time.Second },
		"--weir_max_bundle_size":      func(o *runner.Options) { o.MaxBundleSize = -1 },
		"--weir_session_timeout":      func(o *runner.Options) { o.SessionTimeout = time.Millisecond },
		"INVALID_SESSION_TIMEOUT":     func(o *runner.Options) { o.SessionTimeout = 24 * time.Hour },
		"--weir_transaction_timeout":  func(o *runner.Options) { o.TransactionTimeout = time.Millisecond },
		"INVALID_TRANSACTION_TIMEOUT": func(o *runner.Options) { o.TransactionTimeout = 24 * time.Hour },
		"127.0.0.1:port":              func(o *runner.Options) { o.BootstrapServers = []string{"127.0.0.1:port"} },
		"state directory":             func(o *runner.Options) { o.StateDir = file },
	} {
		t.Run(says, func(t *testing.T) {
			j := harness.NewJob(t, 1)
			beam.Impulse(j.S)
			opts := j.Opts
			spoil(&opts)
			_, err := j.TryWith(t.Context(), opts)
			harness.RequireError(t, err, says)
		})
	}
}

func TestAnUnreachableBrokerIsNamed(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	j := harness.NewJob(t, 1)
	beam.Impulse(j.S)
	j.Opts.BootstrapServers = []string{listener.Addr().String()}
	if err := listener.Close(); err != nil {
		t.Fatal(err)
	}
	j.Fails("connecting to Kafka at "+listener.Addr().String(), "refused")
}

func TestWithoutABrokerEachRunStartsAfreshAndLeavesNoFiles(t *testing.T) {
	harness.EachParallelism(t, func(t *testing.T, j *harness.Job) {
		j.Opts.BootstrapServers = nil
		j.ExpectAll(beam.CombinePerKey(j.S, steps.Add, steps.Keyed(j.S, 3, steps.Numbers(j.S, 50))), steps.SumsByRemainder(50, 3))
		j.Run()
		j.Run()
		if left, err := os.ReadDir(j.Opts.StateDir); err != nil || len(left) > 0 {
			t.Errorf("the state directory has %v (%v)", left, err)
		}
		if log := j.Log.String(); log != "" {
			t.Errorf("the runs logged:\n%s", log)
		}
	})
}

func TestEachFlagSetsItsOption(t *testing.T) {
	harness.SetFlags(t, map[string]string{
		"weir_bootstrap_servers": "127.0.0.1:1, 127.0.0.1:2,", "weir_application_id": "shop", "weir_parallelism": "3",
		"weir_replication_factor": "2", "weir_commit_interval": "1s", "weir_commit_gap": "2ms", "weir_max_bundle_size": "5",
		"weir_session_timeout": "7s", "weir_transaction_timeout": "8s", "weir_state_dir": "state", "weir_http": "8080", "weir_pprof": "true",
	})
	want := runner.Options{
		BootstrapServers: []string{"127.0.0.1:1", "127.0.0.1:2"}, ApplicationID: "shop", Parallelism: 3,
		ReplicationFactor: 2, CommitInterval: time.Second, MaxBundleSize: 5, SessionTimeout: 7 * time.Second,
		CommitGap: 2 * time.Millisecond, TransactionTimeout: 8 * time.Second, StateDir: "state", HTTP: "8080", Pprof: true,
	}
	if diff := cmp.Diff(want, runner.FlagOptions()); diff != "" {
		t.Errorf("options (-want +got):\n%s", diff)
	}
}

func TestBeamFindsTheRunnerByItsName(t *testing.T) {
	j := harness.NewJob(t, 0)
	harness.SetFlags(t, map[string]string{
		"weir_bootstrap_servers": j.Broker.Addr, "weir_application_id": j.Opts.ApplicationID, "weir_state_dir": j.Opts.StateDir,
	})
	j.ExpectAll(steps.Numbers(j.S, 10), steps.NumberTexts(10))
	res, err := beam.Run(t.Context(), "weir", j.P)
	if err != nil {
		t.Fatal(err)
	}
	j.Check(res)
	if res.JobID() != j.Opts.ApplicationID {
		t.Errorf("the job's id is %q, want the application's, %q", res.JobID(), j.Opts.ApplicationID)
	}
	if diff := cmp.Diff([]string{j.ShuffleTopic(), j.StateTopic()}, j.Broker.LastingTopics(j.Opts.ApplicationID)); diff != "" {
		t.Errorf("topics (-want +got):\n%s", diff)
	}
}
