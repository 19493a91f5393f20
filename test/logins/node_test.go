//go:build kafka

package logins

import (
	"flag"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/log"

	"github.com/weirstream/weir/internal/kafka/testpki"
	_ "github.com/weirstream/weir/kafkaio/oauth"
)

// node is what the tests share. Its plain listener, which the harness uses, allows everything.
var node struct {
	// sasl takes SCRAM-SHA-512 and OAUTHBEARER over TLS, and asks for the login again every few seconds.
	sasl, mutualTLS string
	dir             string
	pki             *testpki.Authority
}

func TestMain(m *testing.M) {
	log.LogLevel = "warn"
	flag.Parse()
	beam.Init()
	if os.Getenv(workerVariable) != "" {
		os.Exit(work())
	}
	os.Exit(func() int {
		node.dir = must(os.MkdirTemp("", "logins"))
		defer os.RemoveAll(node.dir)
		defer script("stop")
		startNode()
		return m.Run()
	}())
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](v T, err error) T {
	check(err)
	return v
}

// nodeFile writes a file for the node, and returns its path.
func nodeFile(name string, content []byte) string {
	path := filepath.Join(node.dir, name)
	check(os.WriteFile(path, content, 0o600))
	return path
}

func script(verb string, env ...string) string {
	cmd := exec.Command("../../scripts/kafka", verb)
	cmd.Stderr, cmd.Env = os.Stderr, append(append(os.Environ(), env...), "WEIR_KAFKA_DIR="+filepath.Join(node.dir, "node"), "WEIR_KAFKA_NODES=1")
	lines := strings.Fields(string(must(cmd.Output())))
	return strings.Join(lines[max(len(lines)-1, 0):], "")
}

func startNode() {
	listeners := [2]net.Listener{must(net.Listen("tcp", "127.0.0.1:0")), must(net.Listen("tcp", "127.0.0.1:0"))}
	node.sasl, node.mutualTLS = listeners[0].Addr().String(), listeners[1].Addr().String()
	node.pki = testpki.New()
	compile := exec.Command("javac", "-proc:none", "-cp", script("jars"), "-d", node.dir, "testdata/ServicePolicy.java")
	if out, err := compile.CombinedOutput(); err != nil {
		panic(fmt.Sprintf("javac: %v\n%s", err, out))
	}
	keys := "file:" + nodeFile("jwks.json", publicKeys())
	check(listeners[0].Close())
	check(listeners[1].Close())
	check(os.Setenv("WEIR_TEST_KAFKA", script("start",
		"JAVA_TOOL_OPTIONS=-XX:TieredStopAtLevel=1 -Dorg.apache.kafka.sasl.oauthbearer.allowed.urls="+keys,
		"WEIR_KAFKA_CLASSPATH="+node.dir,
		"WEIR_KAFKA_LISTENERS=SASL_SSL://"+node.sasl+",SSL://"+node.mutualTLS,
		"WEIR_KAFKA_PROPERTIES="+fmt.Sprintf(`
create.topic.policy.class.name=ServicePolicy
authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer
super.users=User:ANONYMOUS;User:admin
listener.security.protocol.map=CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,SSL:SSL,SASL_SSL:SASL_SSL
ssl.keystore.type=PEM
ssl.keystore.location=%s
ssl.truststore.type=PEM
ssl.truststore.location=%s
ssl.client.auth=required
sasl.enabled.mechanisms=SCRAM-SHA-512,OAUTHBEARER
connections.max.reauth.ms=3000
sasl.oauthbearer.jwks.endpoint.url=%s
sasl.oauthbearer.expected.audience=%s
sasl.oauthbearer.expected.issuer=%s
listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required;
listener.name.sasl_ssl.oauthbearer.sasl.jaas.config=org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required;
listener.name.sasl_ssl.oauthbearer.sasl.server.callback.handler.class=org.apache.kafka.common.security.oauthbearer.OAuthBearerValidatorCallbackHandler`,
			nodeFile("server.pem", node.pki.Issue("server").Both()), nodeFile("ca.pem", node.pki.Cert), keys, audience, issuer))))
}

func caFile() string { return filepath.Join(node.dir, "ca.pem") }

// clientConfig is a client.properties file that a test may rewrite.
type clientConfig string

func newConfig(t *testing.T, lines ...string) clientConfig {
	c := clientConfig(filepath.Join(t.TempDir(), "client.properties"))
	c.write(lines...)
	return c
}

// write gives it the SASL listener, unless the lines say otherwise.
func (c clientConfig) write(lines ...string) {
	text := fmt.Sprintf("bootstrap.servers=%s\nsecurity.protocol=SASL_SSL\nssl.ca.location=%s\n%s\n", node.sasl, caFile(), strings.Join(lines, "\n"))
	check(os.WriteFile(string(c), []byte(text), 0o600))
}
