package kafkaio_test

import (
	"bytes"
	"errors"
	"io/fs"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/weirstream/weir/internal/kafka/conn"
	"github.com/weirstream/weir/kafkaio"
	"github.com/weirstream/weir/runner"
)

// job runs a pipeline. Weir keeps its own topics on the cluster that the file home names.
type job func(t *testing.T, home string, build func(beam.Scope)) error

func onEachRunner(t *testing.T, test func(t *testing.T, run job)) {
	t.Run("prism", func(t *testing.T) {
		test(t, func(t *testing.T, _ string, build func(beam.Scope)) error { return onPrism(t, build) })
	})
	t.Run("weir", func(t *testing.T) { test(t, onWeir) })
}

// onWeir also checks that no password is in the run's log, its internal topics or its state directory.
func onWeir(t *testing.T, home string, build func(beam.Scope)) error {
	p, s := beam.NewPipelineWithRoot()
	build(s)
	var logged bytes.Buffer
	opts := runner.Options{
		BootstrapServers: must(conn.Servers(specOf(home))), ClientConfig: home, ApplicationID: newName(), Parallelism: 2, StateDir: t.TempDir(),
		Logger: slog.New(slog.NewJSONHandler(&logged, &slog.HandlerOptions{Level: slog.LevelDebug})),
	}
	_, err := runner.Run(t.Context(), p, opts)
	wantNoPassword(t, "the log", logged.String())
	check(filepath.WalkDir(opts.StateDir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			wantNoPassword(t, path, string(must(os.ReadFile(path))))
		}
		return err
	}))
	if t.Context().Err() != nil {
		t.Log(logged.String())
		return t.Context().Err()
	} else if err != nil {
		wantNoPassword(t, "the error", err.Error())
		return err
	}
	internal := append(openTopic(t, specOf(home), opts.ApplicationID+"-state").contents(), openTopic(t, specOf(home), opts.ApplicationID+"-shuffle").contents()...)
	if len(internal) == 0 {
		t.Error("the internal topics are empty")
	}
	for _, r := range internal {
		wantNoPassword(t, r.Topic, string(r.Key)+string(r.Value))
	}
	return nil
}

func TestWeirNamesWhyItsOwnLoginFails(t *testing.T) {
	for want, home := range map[string]string{
		wrongPassword:          config(t, brokers.saslTLS, login("PLAIN", "stranger")),
		"AUTHORIZATION_FAILED": config(t, brokers.saslTLS, login("PLAIN", "guest")),
		"client certificate":   config(t, brokers.mutualTLS, "security.protocol=SSL", trustPEM),
		"unreachable":          config(t, unusedAddress()),
		"end with a semicolon": config(t, brokers.saslTLS, strings.TrimSuffix(login("PLAIN", "admin"), ";")),
	} {
		t.Run(want, func(t *testing.T) { wantError(t, onWeir(t, home, func(s beam.Scope) { beam.Create(s, 1) }), want) })
	}
}

func TestAJobCopiesOverASecuredConnection(t *testing.T) {
	sasl, mutual := config(t, brokers.saslTLS, login("SCRAM-SHA-512", "admin")), config(t, brokers.mutualTLS, mutualTLS)
	for name, c := range map[string]struct {
		home    string
		cluster kafkaio.Cluster
	}{
		"SASL from options":       {sasl, withSASL(kafkaio.ScramSHA256("admin", password))},
		"SASL from a file":        {sasl, kafkaio.Cluster{ClientConfig: sasl}},
		"mutual TLS from options": {mutual, withCertificate("client")},
	} {
		t.Run(name, func(t *testing.T) {
			onEachRunner(t, func(t *testing.T, run job) {
				in, out, again := limitedTopic(t, c.home), limitedTopic(t, c.home), limitedTopic(t, c.home)
				in.produce(rec(0, 0, "a"), rec(0, 0, "b"))
				if err := run(t, c.home, func(s beam.Scope) {
					records := kafkaio.Read(s, c.cluster, in.name, kafkaio.StopAtEnd())
					kafkaio.Write(s, c.cluster, out.name, records)
					kafkaio.Write(s, c.cluster, again.name, records, kafkaio.AtLeastOnce())
				}); err != nil {
					t.Fatal(err)
				}
				if got := valuesOf(append(out.contents(), again.contents()...)); got != "a b a b" {
					t.Errorf("the copies are %q", got)
				}
			})
		})
	}
}

func TestAJobThatCannotUseItsTopicNamesTheCause(t *testing.T) {
	home := config(t, brokers.saslTLS, login("PLAIN", "admin"))
	tp := limitedTopic(t, home)
	tp.produce(rec(0, 0, "a"))
	for name, c := range map[string]struct {
		cluster kafkaio.Cluster
		topic   string
		want    []string
	}{
		"missing topic":      {kafkaio.Cluster{ClientConfig: home}, "absent", []string{`"absent"`, "does not exist"}},
		"wrong password":     {withSASL(kafkaio.Plain("admin", secret)), tp.name, []string{wrongPassword}},
		"no ACL":             {withSASL(kafkaio.Plain("nobody", password)), tp.name, []string{tp.name, "denied"}},
		"may only describe":  {withSASL(kafkaio.Plain("guest", password)), tp.name, []string{tp.name, "denied"}},
		"unreachable broker": {fromFile(t, unusedAddress()), tp.name, []string{"unreachable"}},
	} {
		t.Run(name, func(t *testing.T) {
			onEachRunner(t, func(t *testing.T, run job) {
				wantError(t, run(t, home, func(s beam.Scope) {
					new(sink).collect(s, kafkaio.Read(s, c.cluster, c.topic, kafkaio.StopAtEnd()))
				}), c.want...)
				wantError(t, run(t, home, func(s beam.Scope) {
					kafkaio.Write(s, c.cluster, c.topic, beam.Create(s, kafkaio.Record{}), kafkaio.AtLeastOnce())
				}), c.want...)
			})
		})
	}
	if _, err := conn.DescribeTopic(t.Context(), tp.client, "absent"); !errors.Is(err, kerr.UnknownTopicOrPartition) {
		t.Errorf("describing the missing topic afterwards: %v", err)
	}
}

func TestARecordAtTheLimitIsWrittenAndOneOverItStopsTheJob(t *testing.T) {
	home := config(t, brokers.plain)
	sized := func(size int) kafkaio.Record {
		r := kafkaio.Record{Topic: "in", Offset: 42, Value: make([]byte, size-kafkaio.Record{}.Size())}
		_, _ = rand.NewChaCha8([32]byte{}).Read(r.Value)
		return r
	}
	onEachRunner(t, func(t *testing.T, run job) {
		tp := limitedTopic(t, home)
		writing := func(records ...kafkaio.Record) error {
			return run(t, home, func(s beam.Scope) { kafkaio.Write(s, plain(), tp.name, beam.CreateList(s, records)) })
		}
		if err := writing(sized(2000), sized(2000), sized(2000)); err != nil || len(tp.contents()) != 3 {
			t.Fatalf("wrote %d of 3 records at the limit: %v", len(tp.contents()), err)
		}
		wantError(t, writing(sized(2001)), tp.name, "2001", "max.message.bytes")
	})
}
