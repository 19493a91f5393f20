//go:build kafka

package kafkaio_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/kafkaio"
)

const wrongPassword = "the user name or the password is wrong"

// startBrokers starts a node of its own, because the one that other tests share has no security.
func startBrokers(dir string) (stop func()) {
	for brokers.mutualTLS == brokers.saslTLS {
		brokers.mutualTLS, brokers.saslTLS = unusedAddress(), unusedAddress()
	}
	script := func(verb string) (string, error) {
		cmd := exec.Command("../scripts/kafka", verb)
		cmd.Stderr = os.Stderr
		cmd.Env = append(os.Environ(),
			"WEIR_KAFKA_DIR="+filepath.Join(dir, "node"),
			"WEIR_KAFKA_LISTENERS=SSL://"+brokers.mutualTLS+",SASL_SSL://"+brokers.saslTLS,
			"WEIR_KAFKA_PROPERTIES="+fmt.Sprintf(`
authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer
super.users=User:ANONYMOUS;User:admin;User:CN=client
listener.security.protocol.map=CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,SSL:SSL,SASL_SSL:SASL_SSL
ssl.keystore.type=PEM
ssl.keystore.location=%s
ssl.truststore.type=PEM
ssl.truststore.location=%s
ssl.client.auth=required
sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512
listener.name.sasl_ssl.plain.sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required user_admin=%[3]s user_guest=%[3]s user_nobody=%[3]s;
listener.name.sasl_ssl.scram-sha-256.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required;
listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required;`,
				brokers.pki.path("server.pem"), brokers.pki.path("ca.crt"), quotedPassword))
		out, err := cmd.Output()
		return strings.TrimSpace(string(out)), err
	}
	stop = func() { must(script("stop")) }
	ready := false
	defer func() {
		if !ready {
			stop()
		}
	}()
	brokers.plain = must(script("start"))

	ctx, admin := context.Background(), kadm.NewClient(must(kgo.NewClient(kgo.SeedBrokers(brokers.plain))))
	defer admin.Close()
	for _, mechanism := range []kadm.ScramMechanism{kadm.ScramSha256, kadm.ScramSha512} {
		user := kadm.UpsertSCRAM{User: "admin", Mechanism: mechanism, Iterations: 4096, Password: password}
		check(must(admin.AlterUserSCRAMs(ctx, nil, []kadm.UpsertSCRAM{user})).Error())
	}
	acl := kadm.NewACLs().Allow("User:guest").Topics("t").ResourcePatternType(kadm.ACLPatternPrefixed).Operations(kadm.OpDescribe)
	check(must(admin.CreateACLs(ctx, acl))[0].Err)
	ready = true
	return stop
}

func TestStoresThatJavaWroteAreRead(t *testing.T) {
	tp := newTopic(t, 1)
	for _, format := range []string{"JKS", "PKCS12"} {
		keys, trust := filepath.Join(t.TempDir(), "keys"), filepath.Join(t.TempDir(), "trust")
		for _, args := range [][]string{
			{"-importcert", "-file", brokers.pki.path("ca.crt"), "-keystore", trust, "-storetype", format, "-storepass", storePassword},
			{"-importkeystore", "-srckeystore", brokers.pki.path("client.p12"), "-srcstorepass", storePassword,
				"-destkeystore", keys, "-deststoretype", format, "-deststorepass", storePassword},
		} {
			if out, err := exec.Command("keytool", append(args, "-noprompt")...).CombinedOutput(); err != nil {
				t.Fatalf("keytool: %v\n%s", err, out)
			}
		}
		cluster := kafkaio.Cluster{ClientConfig: config(t, brokers.mutualTLS, "security.protocol=SSL",
			"ssl.keystore.location="+keys, "ssl.keystore.password="+storePassword,
			"ssl.truststore.location="+trust, "ssl.truststore.password="+storePassword)}
		if _, err := kafkaio.MaxRecordSize(t.Context(), cluster, tp.name); err != nil {
			t.Errorf("%s: %v", format, err)
		}
	}
}
