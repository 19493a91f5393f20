//go:build kafka

package logins

import (
	"log/slog"
	"os"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/weirstream/weir/internal/kafka/conn"
	"github.com/weirstream/weir/kafkaio"
	"github.com/weirstream/weir/test/internal/harness"
)

// scram is a login as Confluent hands it to Go users.
func scram(user, password string) string {
	return "sasl.mechanisms=SCRAM-SHA-512\nsasl.username=" + user + "\nsasl.password=" + password
}

// setPassword returns once the broker has it.
func setPassword(j *harness.Job, user, password string) {
	change := kadm.UpsertSCRAM{User: user, Mechanism: kadm.ScramSha512, Iterations: 4096, Password: password}
	check(must(j.Broker.Admin.AlterUserSCRAMs(j.T.Context(), nil, []kadm.UpsertSCRAM{change})).Error())
	cluster := kafkaio.Cluster{BootstrapServers: []string{node.sasl}, TLS: &kafkaio.TLS{CAFile: caFile()}, SASL: kafkaio.ScramSHA512(user, password)}
	harness.Eventually(j.T, "the broker to have the password", func() bool {
		_, err := kafkaio.MaxRecordSize(j.T.Context(), cluster, "__consumer_offsets")
		return !conn.IsLoginFailure(err)
	})
}

func TestAJobSurvivesARotationOfItsPassword(t *testing.T) {
	config := newConfig(t, scram("admin", "hunter2-first"))
	s := newStream(t, config)
	setPassword(s.Job, "admin", "hunter2-first")
	s.copyWith(kafkaio.Cluster{ClientConfig: string(config)})
	stop := s.Stream()
	s.requireFlow()

	t.Log("the file is half written")
	s.after(func() { check(os.Truncate(string(config), 20)) }, "keep the last good one")
	s.requireFlow()

	t.Log("the broker has the new password first")
	s.after(func() { setPassword(s.Job, "admin", "hunter2-second") }, cutOff)
	s.send()
	s.after(func() { config.write(scram("admin", "hunter2-second")) }, reconnected)
	s.requireFlow()

	t.Log("the file has it first")
	s.after(func() { config.write(scram("admin", "hunter2-third")) }, cutOff)
	s.send()
	s.after(func() { setPassword(s.Job, "admin", "hunter2-third") }, reconnected)
	s.requireFlow()
	stop()
	if log := s.Log.String(); strings.Contains(log, "give the runner's principal") {
		t.Errorf("a refused login was taken for a missing ACL:\n%s", log)
	}
}

// The runner's own login is good throughout. Only the step's is refused, in the middle of its work.
func TestAStepSurvivesARotationOfItsOwnPassword(t *testing.T) {
	for step, sign := range map[string]string{"read": "going back to the last commit", "write": "a Kafka login that has worked fails now"} {
		t.Run(step, func(t *testing.T) {
			config := newConfig(t, scram("admin", "hunter2-first"))
			s := newStream(t, config)
			s.Opts.BootstrapServers, s.Opts.ClientConfig = []string{s.Broker.Addr}, ""
			defer slog.SetDefault(slog.Default())
			slog.SetDefault(s.Opts.Logger)
			setPassword(s.Job, "admin", "hunter2-first")
			from, to := s.Cluster(), kafkaio.Cluster{ClientConfig: string(config)}
			if step == "read" {
				from, to = to, from
			}
			kafkaio.Write(s.S, to, s.out.Name, kafkaio.Read(s.S, from, s.in.Name), kafkaio.AtLeastOnce())
			stop := s.Stream()
			s.requireFlow()
			setPassword(s.Job, "admin", "hunter2-second")
			harness.Eventually(t, "the step to be refused", func() bool {
				s.send()
				return strings.Contains(s.Log.String(), sign)
			})
			config.write(scram("admin", "hunter2-second"))
			s.awaitAllIn(s.out)
			stop()
		})
	}
}

func TestARenewedCertificateIsWhatTheBrokerSees(t *testing.T) {
	j := harness.NewJob(t, 1)
	topic := limitedTopic(j)
	allow(j, "CN=before", onTopics("Describe", topic))
	allow(j, "CN=after", onTopics("Describe DescribeConfigs", topic))
	before, after := node.pki.Issue("before"), node.pki.Issue("after")
	cluster := kafkaio.Cluster{
		BootstrapServers: []string{node.mutualTLS},
		TLS:              &kafkaio.TLS{CAFile: caFile(), CertFile: nodeFile("tls.crt", before.Cert), KeyFile: nodeFile("tls.key", before.Key)},
	}
	const kafkasDefault = 1048588
	for _, step := range []struct {
		name, file string
		content    []byte
		limit      int
	}{
		{"the first certificate", "tls.crt", before.Cert, kafkasDefault},
		{"a new certificate with the old key", "tls.crt", after.Cert, kafkasDefault},
		{"half of the new key", "tls.key", after.Key[:100], kafkasDefault},
		{"both", "tls.key", after.Key, 2000},
	} {
		nodeFile(step.file, step.content)
		if limit, err := kafkaio.MaxRecordSize(t.Context(), cluster, topic); limit != step.limit || err != nil {
			t.Errorf("with %s: got %d, %v; want %d", step.name, limit, err, step.limit)
		}
	}
}
