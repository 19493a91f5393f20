//go:build kafka

package logins

import (
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// No output may hold the secret. Its last characters are those that escaping would change.
const issuer, audience, secret = "test-issuer", "kafka", "hunter2+/="

var signingKey = sync.OnceValue(func() *rsa.PrivateKey { return must(rsa.GenerateKey(rand.Reader, 2048)) })

var encode = base64.RawURLEncoding.EncodeToString

// publicKeys is what the node verifies tokens with.
func publicKeys() []byte {
	return fmt.Appendf(nil, `{"keys":[{"kty":"RSA","kid":"1","use":"sig","alg":"RS256","e":"AQAB","n":%q}]}`, encode(signingKey().N.Bytes()))
}

func signToken(principal, audience string, life time.Duration) string {
	now := time.Now()
	claims := fmt.Appendf(nil, `{"sub":%q,"aud":%q,"iss":%q,"iat":%d,"exp":%d}`, principal, audience, issuer, now.Unix(), now.Add(life).Unix())
	text := encode([]byte(`{"alg":"RS256","kid":"1"}`)) + "." + encode(claims)
	sum := sha256.Sum256([]byte(text))
	return text + "." + encode(must(rsa.SignPKCS1v15(nil, signingKey(), crypto.SHA256, sum[:])))
}

// tokenServer gives any client with the secret a token for its own id, and for the audience that its scope names.
type tokenServer struct {
	endpoint string
	issued   atomic.Int64
	down     atomic.Bool
}

func newTokenServer(t *testing.T, life time.Duration) *tokenServer {
	s := new(tokenServer)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		switch id, given, _ := r.BasicAuth(); {
		case s.down.Load():
			w.WriteHeader(http.StatusServiceUnavailable)
		case given != secret || r.PostFormValue("grant_type") != "client_credentials":
			w.WriteHeader(http.StatusUnauthorized)
			fmt.Fprintf(w, `{"error":"invalid_client","error_description":"%s is wrong"}`, given)
		default:
			s.issued.Add(1)
			fmt.Fprintf(w, `{"token_type":"Bearer","access_token":%q}`, signToken(id, r.PostFormValue("scope"), life))
		}
	}))
	t.Cleanup(server.Close)
	s.endpoint = "sasl.mechanism=OAUTHBEARER\nsasl.oauthbearer.token.endpoint.url=" + server.URL + "/token"
	return s
}

// login is the settings of a client, as Kafka 4.1 spells them.
func (s *tokenServer) login(id string) string {
	return fmt.Sprintf("%s\nsasl.oauthbearer.client.credentials.client.id=%s\nsasl.oauthbearer.client.credentials.client.secret=%s\nsasl.oauthbearer.scope=%s",
		s.endpoint, id, secret, audience)
}
