package test

import (
	"flag"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/google/go-cmp/cmp"

	"github.com/weirstream/weir/runner"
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
			j := newJob(t, 1)
			beam.Impulse(j.s)
			opts := j.opts
			spoil(&opts)
			_, err := j.tryWith(t.Context(), opts)
			requireError(t, err, says)
		})
	}
}

func TestAnUnreachableBrokerIsNamed(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	j := newJob(t, 1)
	beam.Impulse(j.s)
	j.opts.BootstrapServers = []string{listener.Addr().String()}
	if err := listener.Close(); err != nil {
		t.Fatal(err)
	}
	j.fails("connecting to Kafka at "+listener.Addr().String(), "refused")
}

func TestWithoutABrokerEachRunStartsAfreshAndLeavesNoFiles(t *testing.T) {
	eachParallelism(t, func(t *testing.T, j *job) {
		j.opts.BootstrapServers = nil
		j.expectAll(beam.CombinePerKey(j.s, add, keyed(j.s, 3, numbers(j.s, 50))), sumsByRemainder(50, 3))
		j.run()
		j.run()
		if left, err := os.ReadDir(j.opts.StateDir); err != nil || len(left) > 0 {
			t.Errorf("the state directory has %v (%v)", left, err)
		}
		if log := j.log.String(); log != "" {
			t.Errorf("the runs logged:\n%s", log)
		}
	})
}

func setFlags(t *testing.T, values map[string]string) {
	for name, value := range values {
		old := flag.Lookup(name).Value.String()
		if err := flag.Set(name, value); err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = flag.Set(name, old) })
	}
}

func TestEachFlagSetsItsOption(t *testing.T) {
	setFlags(t, map[string]string{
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
	j := newJob(t, 0)
	setFlags(t, map[string]string{
		"weir_bootstrap_servers": j.broker.addr, "weir_application_id": j.opts.ApplicationID, "weir_state_dir": j.opts.StateDir,
	})
	j.expectAll(numbers(j.s, 10), numberTexts(10))
	res, err := beam.Run(t.Context(), "weir", j.p)
	if err != nil {
		t.Fatal(err)
	}
	j.check(res)
	if res.JobID() != j.opts.ApplicationID {
		t.Errorf("the job's id is %q, want the application's, %q", res.JobID(), j.opts.ApplicationID)
	}
	if diff := cmp.Diff([]string{j.shuffleTopic(), j.stateTopic()}, j.broker.topics(j.opts.ApplicationID)); diff != "" {
		t.Errorf("topics (-want +got):\n%s", diff)
	}
}
