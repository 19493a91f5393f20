package oauth

import (
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/internal/kafka/conn"
	"github.com/weirstream/weir/internal/kafka/spec"
)

const secret = "hunter2+/= é"

// connect logs in to a broker that takes the token "good".
func connect(t *testing.T, endpoint string, more map[string]string) error {
	broker, err := kfake.NewCluster(kfake.NumBrokers(1))
	if err != nil {
		t.Fatal(err)
	}
	defer broker.Close()
	broker.Control(func(request kmsg.Request) (kmsg.Response, error, bool) {
		broker.KeepControl()
		if login, ok := request.(*kmsg.SASLAuthenticateRequest); ok && !strings.Contains(string(login.SASLAuthBytes), "auth=Bearer good\x01") {
			t.Errorf("the broker got %q", login.SASLAuthBytes)
		}
		return request.ResponseKind(), nil, request.Key() == kmsg.SASLHandshake.Int16() || request.Key() == kmsg.SASLAuthenticate.Int16()
	})
	settings := map[string]string{
		"security.protocol": "SASL_PLAINTEXT", "sasl.mechanism": "OAUTHBEARER", "sasl.oauthbearer.token.endpoint.url": endpoint + "/" + t.Name() + "?key=hunter2",
		"sasl.oauthbearer.client.id": "orders", "sasl.oauthbearer.client.secret": secret, "sasl.oauthbearer.scope": "api://kafka/.default other",
	}
	maps.Copy(settings, more)
	client, err := conn.Connect(t.Context(), spec.Cluster{Servers: broker.ListenAddrs(), Properties: settings})
	if err == nil {
		client.Close()
	} else if strings.Contains(err.Error(), "hunter2") {
		t.Errorf("the secret is in: %v", err)
	}
	return err
}

func grant(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprint(w, `{"access_token":"good","expires_in":3600}`)
}

func TestTheRequestIsThatOfKafkasClient(t *testing.T) {
	for urlencode, want := range map[string]string{"": secret, "true": "hunter2%2B%2F%3D+%C3%A9"} {
		requests := make(chan string, 1)
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			id, given, _ := r.BasicAuth()
			body, _ := io.ReadAll(r.Body) // The comparison shows a failure.
			requests <- strings.Join([]string{r.Method, id, given, string(body)}, "|")
			grant(w, r)
		}))
		defer server.Close()
		if err := connect(t, server.URL, map[string]string{"sasl.oauthbearer.header.urlencode": urlencode}); err != nil {
			t.Fatal(err)
		}
		if got := <-requests; got != "POST|orders|"+want+"|grant_type=client_credentials&scope=api%3A%2F%2Fkafka%2F.default+other" {
			t.Errorf("with urlencode=%s the server got %q", urlencode, got)
		}
	}
}

func TestAFirstConnectionWaitsForATokenServerThatIsDown(t *testing.T) {
	var requests atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch requests.Add(1) {
		case 1:
			panic(http.ErrAbortHandler)
		case 2:
			w.WriteHeader(http.StatusTooManyRequests)
		default:
			grant(w, r)
		}
	}))
	defer server.Close()
	if err := connect(t, server.URL, nil); err != nil || requests.Load() != 3 {
		t.Errorf("got %v after %d requests", err, requests.Load())
	}
}

func TestARefusalIsFinalAndNamesItsCause(t *testing.T) {
	for status, want := range map[int]string{
		http.StatusUnauthorized:      "401 Unauthorized (invalid_client); check the client id, the secret and the scope",
		http.StatusNotFound:          "404 Not Found; check sasl.oauthbearer.token.endpoint.url",
		http.StatusTemporaryRedirect: "307 Temporary Redirect; check sasl.oauthbearer.token.endpoint.url",
	} {
		var requests atomic.Int64
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			requests.Add(1)
			w.Header().Set("Content-Type", "application/json")
			w.Header().Set("Location", "/elsewhere")
			if w.WriteHeader(status); status == http.StatusUnauthorized {
				fmt.Fprintf(w, `{"error":"invalid_client","error_description":%q}`, secret)
			}
		}))
		defer server.Close()
		if err := connect(t, server.URL, nil); !errors.Is(err, conn.ErrLoginRefused) || !strings.Contains(err.Error(), want) || requests.Load() != 1 {
			t.Errorf("got %v after %d requests, want %q", err, requests.Load(), want)
		}
	}
}

func TestTheTokenServerHasATrustStoreOfItsOwn(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(grant))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	ca := strings.ReplaceAll(string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})), "\n", " ")
	const module = "org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required "
	for _, c := range []struct{ name, value, want string }{
		{"https.ca.pem", ca, "<nil>"},
		{"sasl.jaas.config", module + `ssl.truststore.type=PEM ssl.truststore.certificates="` + ca + `";`, "<nil>"},
		{"ssl.ca.pem", ca, "give its issuer as https.ca.location"},
		{"https.ca.location", "absent", "TLS for the token server"},
		{"sasl.oauthbearer.client.secret", "", "needs a client id and a secret"},
		{"sasl.jaas.config", module + `clientSecret="hunter2";`, "contradict"},
	} {
		if err := connect(t, server.URL, map[string]string{c.name: c.value}); !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("with %s: got %v, want %q", c.name, err, c.want)
		}
	}
}
