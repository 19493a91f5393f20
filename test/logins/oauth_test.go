//go:build kafka

package logins

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/weirstream/weir/kafkaio"
	"github.com/weirstream/weir/test/internal/harness"
)

const bearerModule = "sasl.jaas.config=org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required "

// limitedTopic has a limit that only a client that is logged in, and may describe its settings, is told.
func limitedTopic(j *harness.Job) string {
	return j.CreateTopic("limited", 1, "max.message.bytes", "2000").Name
}

func TestEverySpellingOfOAuthLogsIn(t *testing.T) {
	topic, tokens := limitedTopic(harness.NewJob(t, 1)), newTokenServer(t, time.Hour)
	for name, lines := range map[string][]string{
		"Kafka 3, for Confluent Cloud": {
			tokens.endpoint, "sasl.login.connect.timeout.ms=15000",
			"sasl.login.callback.handler.class=org.apache.kafka.common.security.oauthbearer.secured.OAuthBearerLoginCallbackHandler",
			bearerModule + "clientId='admin' clientSecret='" + secret + "' scope='kafka' extension_logicalCluster='lkc-1' extension_identityPoolId='pool-2';",
		},
		"Kafka 4.1": {
			tokens.login("admin"), bearerModule + ";",
			"sasl.login.callback.handler.class=org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginCallbackHandler",
			"sasl.oauthbearer.jwt.retriever.class=org.apache.kafka.common.security.oauthbearer.ClientCredentialsJwtRetriever",
		},
		"librdkafka": {
			strings.Replace(tokens.endpoint, "mechanism", "mechanisms", 1), "sasl.oauthbearer.method=oidc", "sasl.oauthbearer.scope=kafka",
			"sasl.oauthbearer.client.id=admin", "sasl.oauthbearer.client.secret=" + secret, "sasl.oauthbearer.extensions=logicalCluster=lkc-1,identityPoolId=pool-2",
		},
		"a file": {
			"sasl.mechanism=OAUTHBEARER", "sasl.oauthbearer.token.endpoint.url=file://" + nodeFile("token", []byte(signToken("admin", audience, time.Hour)+"\r\n")),
		},
	} {
		if limit, err := kafkaio.MaxRecordSize(t.Context(), kafkaio.Cluster{ClientConfig: string(newConfig(t, lines...))}, topic); limit != 2000 || err != nil {
			t.Errorf("%s: got %d, %v", name, limit, err)
		}
	}
}

func TestAStartWithARefusedLoginSaysWhoRefused(t *testing.T) {
	tokens := newTokenServer(t, time.Hour)
	for setting, want := range map[string][]string{
		"sasl.oauthbearer.client.credentials.client.secret=hunter2-old": {"the token server at 127.0.0.1", "401 Unauthorized (invalid_client)", "check the client id, the secret"},
		"sasl.oauthbearer.scope=another":                                {"the token is one that the broker refuses", "invalid_token"},
	} {
		s := newStream(t, newConfig(t, tokens.login("admin"), setting))
		s.copyWith(s.Cluster())
		requireNoSecret(t, s.Fails(want...))
	}
}

func TestAllOfAJobsClientsShareOneToken(t *testing.T) {
	tokens := newTokenServer(t, time.Hour)
	s := newStream(t, newConfig(t, tokens.login("admin")))
	s.copyWith(kafkaio.Cluster{ClientConfig: string(newConfig(t, tokens.login("admin"), "client.id=steps"))})
	stop := s.Stream()
	s.requireFlow()
	stop()
	if n := tokens.issued.Load(); n != 1 {
		t.Errorf("it got %d tokens", n)
	}
}

func TestAJobOutlivesItsTokensAndAnOutageOfTheirServer(t *testing.T) {
	tokens := newTokenServer(t, 5*time.Second)
	config := newConfig(t, tokens.login("admin"))
	s := newStream(t, config)
	s.copyWith(kafkaio.Cluster{ClientConfig: string(config)})
	stop := s.Stream()
	s.requireFlow()
	harness.Eventually(t, "the first token to have expired", func() bool { return tokens.issued.Load() >= 3 })
	s.requireFlow()

	s.after(func() { tokens.down.Store(true) }, cutOff)
	s.send()
	s.after(func() { tokens.down.Store(false) }, reconnected)
	s.requireFlow()
	stop()
	if log := s.Log.String(); !strings.Contains(log, "503 Service Unavailable") {
		t.Errorf("the log does not say why:\n%s", log)
	}
}

const (
	// workerVariable makes the test binary a worker. It has the JSON of a task.
	workerVariable = "WEIR_TEST_LOGIN_WORKER"
	callbackName   = "com.example.VaultHandler"
)

// vault stands for a store of secrets, which both processes can ask.
var (
	vaultCalls atomic.Int64
	fromVault  = kafkaio.OAuthBearer(callbackName, func(context.Context) (kafkaio.Token, error) {
		vaultCalls.Add(1)
		return kafkaio.Token{Value: os.Getenv("WEIR_TEST_VAULT"), Extensions: map[string]string{"logicalCluster": "lkc-1"}}, nil
	})
)

// task is what a worker gets of a DoFn: its exported fields, as JSON.
type task struct {
	Cluster kafkaio.Cluster
	Topic   string
}

func work() (status int) {
	var given task
	check(json.Unmarshal([]byte(os.Getenv(workerVariable)), &given))
	fmt.Print(must(kafkaio.MaxRecordSize(context.Background(), given.Cluster, given.Topic)))
	return 0
}

func TestACallbackLogsInTheRunnerItsStepsAndAWorker(t *testing.T) {
	t.Setenv("WEIR_TEST_VAULT", signToken("admin", audience, time.Hour))
	cluster := kafkaio.Cluster{BootstrapServers: []string{node.sasl}, TLS: &kafkaio.TLS{CAFile: caFile()}, SASL: fromVault}
	s := newStream(t, newConfig(t, "sasl.mechanism=OAUTHBEARER", "sasl.login.callback.handler.class="+callbackName))
	s.copyWith(cluster)
	stop := s.Stream()
	s.requireFlow()
	stop()
	if n := vaultCalls.Load(); n != 1 {
		t.Errorf("the callback was called %d times", n)
	}

	sent := string(must(json.Marshal(task{cluster, limitedTopic(s.Job)})))
	requireNoSecret(t, sent)
	worker := exec.CommandContext(t.Context(), must(os.Executable()))
	worker.Env = append(os.Environ(), workerVariable+"="+sent)
	if out, err := worker.CombinedOutput(); string(out) != "2000" {
		t.Errorf("the worker said (%v):\n%s", err, out)
	}
}
