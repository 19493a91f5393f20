//go:build kafka

package logins

import (
	"bufio"
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/runners/universal"

	"github.com/weirstream/weir/internal/kafka/conn"
	"github.com/weirstream/weir/kafkaio"
	"github.com/weirstream/weir/test/internal/harness"
	"github.com/weirstream/weir/test/internal/steps"
)

// Each principal has the ACLs that docs/operations.md, docs/kafkaio.md or docs/cli.md lists for its job, and no others.
func TestTheDocumentedACLsAreEnough(t *testing.T) {
	s, tokens := newShop(t, "acl"), newTokenServer(t, time.Hour)
	var (
		shuffle, state, resume, status = s.ShuffleTopic(), s.StateTopic(), s.id + "-resume", s.id + "-weir-status"
		ledger                         = s.letters.Name + "-replay-ledger"

		forStatus = []grant{
			onGroup("Describe", s.id), onTopics("Describe", state), onTopics("Read", shuffle, s.in.Name, status),
			onTopics("Read", state), onTopics("DescribeConfigs", shuffle, state),
		}
		forLedger = []grant{onTopics("Read", s.letters.Name), onTopics("Read Write DescribeConfigs Create", ledger), onTransactionalID(ledger)}
	)
	as := func(role string, grants ...grant) clientConfig {
		allow(s.Job, s.id+role, grants...)
		return newConfig(t, tokens.login(s.id+role))
	}
	job := as("job",
		onGroup("Read", s.id), onTransactionalIDsFrom(s.id+"-"), onTopics("Read Write DescribeConfigs Create", shuffle, state, resume),
		onTopics("Read Write Create", status), onTopics("Delete", shuffle, resume),
		onTopics("Read", s.in.Name), onTopics("Write DescribeConfigs", s.out.Name, s.letters.Name))
	s.Opts.BootstrapServers, s.Opts.ClientConfig = nil, string(job)
	stop := s.build(kafkaio.Cluster{ClientConfig: string(job)}).Stream()
	s.in.WriteText(0, "good", "bad 1", "bad 2", "bad 3")
	s.out.AwaitText("good")
	s.letters.Await(3)

	// These two log in with a password and with a certificate.
	setPassword(s.Job, s.id+"watcher", secret)
	allow(s.Job, s.id+"watcher", forStatus[:3]...)
	s.weir(newConfig(t, scram(s.id+"watcher", secret)), "app status", 0, "is running on 2 slots")
	allow(s.Job, "CN="+s.id, onTopics("Read", s.letters.Name), onTopics("Read", ledger))
	pair := nodeFile("reader.pem", node.pki.Issue(s.id).Both())
	reader := newConfig(t, "security.protocol=ssl", "bootstrap.servers="+node.mutualTLS, "ssl.certificate.location="+pair, "ssl.key.location="+pair)
	s.weir(reader, "dlq stats", 0, "Check")
	s.weir(reader, "dlq list", 0, "it is bad")
	s.weir(reader, "dlq show --step Check", 0, "bad 1")
	s.weir(reader, "dlq replay", 1, "AUTHORIZATION_FAILED")

	mended.Store(true)
	s.weir(as("replayer", append(slices.Clip(forLedger), onTopics("Write DescribeConfigs", s.in.Name))...), "dlq replay 0@0", 0, "1  replayed")
	s.out.AwaitText("good", "bad 1")
	letters := strings.Fields(s.weir(reader, "dlq list --pending", 0, "0@"))
	letters = slices.DeleteFunc(letters, func(word string) bool { return !strings.HasPrefix(word, "0@") })
	s.weir(as("discarder", forLedger...), "dlq discard --reason test "+letters[len(letters)-1], 0, "1  discarded")
	s.weir(as("resumer", append(slices.Clip(forLedger), onTopics("Read Write DescribeConfigs", resume), onGroup("Describe", s.id))...), "dlq resume", 0, "1  resumed")
	s.out.AwaitText("good", "bad 1", "bad 2")
	stop()

	s.weir(as("status", forStatus...), "app status", 0, "is stopped")
	s.weir(as("state", onGroup("Describe", s.id), onTopics("Read DescribeConfigs", shuffle, state)), "app state", 0, "Once")
	s.weir(as("seek", onGroup("Read", s.id), onTopics("Read", s.in.Name), onTopics("Read Write DescribeConfigs", shuffle, state), onTransactionalID(s.id+"-migration")),
		"app seek --to-start --yes", 0, s.in.Name)
	wait := s.StartCopy(t.Context())
	s.weir(as("drain", append(slices.Clip(forStatus), onTopics("Write", shuffle, state), onTransactionalID(s.id+"-drain"))...), "app drain --yes", 0)
	if _, err := wait(); err != nil {
		t.Errorf("the drained job: %v", err)
	}
	s.weir(as("reset", onGroup("Describe Delete", s.id), onTopics("Read DescribeConfigs Delete", shuffle, state, resume, status)), "app reset --yes", 0)
	harness.Eventually(t, "only the user's topics and the ledger to be left", func() bool { return len(s.Broker.Topics(s.id)) == 4 })
	if log := s.Log.String(); strings.Contains(log, "AUTHORIZATION") {
		t.Errorf("the job lacked an ACL:\n%s", log)
	}
}

func init() { steps.Declare(refuseBad) }

func refuseBad(r kafkaio.Record) (kafkaio.Record, error) {
	if string(r.Value) == "bad" {
		return r, errors.New("it is bad")
	}
	return r, nil
}

func TestTheDocumentedACLsAreEnoughToSkipAnElement(t *testing.T) {
	s := newShop(t, "skip")
	kafkaio.Write(s.S, s.Cluster(), s.out.Name, beam.ParDo(s.S, refuseBad, kafkaio.Read(s.S, s.Cluster(), s.in.Name, kafkaio.StopAtEnd())))
	s.in.WriteText(0, "bad", "good")
	s.Fails("it is bad")
	allow(s.Job, s.id, onGroup("Describe", s.id), onTopics("Read", s.in.Name),
		onTopics("Read DescribeConfigs", s.ShuffleTopic()), onTopics("Read Write DescribeConfigs", s.StateTopic()))
	s.weir(newConfig(t, newTokenServer(t, time.Hour).login(s.id)), "app skip --yes --save "+filepath.Join(t.TempDir(), "skipped.json"), 0, "it is bad")
	s.Run()
	s.out.AwaitText("good")
}

func TestTheCommandNamesAWrongLogin(t *testing.T) {
	s := newShop(t, "wrong")
	s.weir(newConfig(t, scram("nobody", secret)), "dlq stats", 1, "the user name or the password is wrong")
	s.weir(newConfig(t, scram("nobody", secret), "ssl.ca.location=probe"), "app status", 1, "certificate is not accepted")
	s.weir(newConfig(t, newTokenServer(t, time.Hour).login("nobody")), "dlq stats", 1, "access is denied")
}

func TestServeRunsJobsBeforeAndAfterARotation(t *testing.T) {
	j, config := harness.NewJob(t, 1), newConfig(t, scram("admin", "hunter2-first"))
	setPassword(j, "admin", "hunter2-first")
	ctx, cancel := context.WithTimeout(t.Context(), harness.HangLimit)
	serve := weirCommand(ctx, config, "serve --job-port 0 --state-dir "+t.TempDir())
	serve.Stderr = &j.Log
	stdout := must(serve.StdoutPipe())
	check(serve.Start())
	defer func() {
		cancel()
		_ = serve.Wait() // It was killed.
		requireNoSecret(t, j.Log.String())
	}()
	harness.SetFlags(t, map[string]string{"endpoint": strings.TrimSpace(must(bufio.NewReader(stdout).ReadString('\n'))), "environment_type": "LOOPBACK"})
	for _, password := range []string{"hunter2-first", "hunter2-second"} {
		setPassword(j, "admin", password)
		config.write(scram("admin", password))
		// Only a job that ran on the node leaves its topics there.
		id := j.Opts.ApplicationID + "-" + password[len("hunter2-"):]
		beam.PipelineOptions.Set("application_id", id)
		j.NewPipeline()
		beam.Reshuffle(j.S, beam.Impulse(j.S))
		_, runErr := universal.Execute(ctx, j.P)
		if _, err := conn.FindTopic(ctx, j.Broker.Client, id+"-state"); runErr != nil || err != nil {
			t.Fatalf("the job %s ended with %v, and its topic gives %v", id, runErr, err)
		}
	}
}
