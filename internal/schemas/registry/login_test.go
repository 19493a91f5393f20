package registry

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestEachLoginIsSentAndNoErrorRepeatsIt(t *testing.T) {
	for want, given := range map[string][]string{
		"Basic a2V5OnMzOmNyM3Q=": {"basic.auth.credentials.source=USER_INFO", "basic.auth.user.info=key:s3:cr3t"},
		"Basic a2V5OnMzL2NyM3Q=": {"url=http://key:s3%2Fcr3t@first.invalid"},
		"Bearer s3cr3t lsrc-1 pool-2": {
			"bearer.auth.credentials.source=STATIC_TOKEN", "bearer.auth.token=s3cr3t", "bearer.auth.logical.cluster=lsrc-1", "bearer.auth.identity.pool.id=pool-2",
		},
	} {
		f, got := newFixture(t, given...), ""
		f.before = func(w http.ResponseWriter, r *http.Request) bool {
			got = strings.TrimSpace(r.Header.Get("Authorization") + " " + r.Header.Get("target-sr-cluster") + " " + r.Header.Get("Confluent-Identity-Pool-Id"))
			_, password, _ := r.BasicAuth()
			return answering(401, fmt.Sprintf(`{"error_code":401,"message":"refused %s %s"}`, got, password))(w, r)
		}
		text := f.wantError(1, false, "refused")
		if got != want || strings.Contains(text, "cr3t") || strings.Contains(text, "a2V5") {
			t.Errorf("sent %q, want %q; the error is %s", got, want, text)
		}
	}
}

func TestATokenIsFetchedAndRenewedWhenItEndsOrIsRefused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, "bearer.auth.credentials.source=OAUTHBEARER", "bearer.auth.issuer.endpoint.url=http://issuer.invalid/token",
			"bearer.auth.client.id=app", "bearer.auth.client.secret=s3cr3t", "bearer.auth.scope=registry")
		issued, oldestValid, issuerIsUp := 0, 1, false
		f.before = func(w http.ResponseWriter, r *http.Request) bool {
			if r.URL.Host != "issuer.invalid" {
				var n int
				_, _ = fmt.Sscanf(r.Header.Get("Authorization"), "Bearer token-%d", &n)
				return n < oldestValid && answering(401, "")(w, r)
			}
			w.Header().Set("Content-Type", "application/json")
			if id, secret, _ := r.BasicAuth(); !issuerIsUp || id != "app" || secret != "s3cr3t" || r.FormValue("scope") != "registry" {
				return answering(400, `{"error":"invalid_client","error_description":"not s3cr3t"}`)(w, r)
			}
			issued++
			return answering(200, fmt.Sprintf(`{"access_token":"token-%d","expires_in":600}`, issued))(w, r)
		}
		for id := 2; id <= 4; id++ {
			f.seed(id)
		}
		if text := f.wantError(1, false, "issuer.invalid/token answers HTTP 400 invalid_client"); strings.Contains(text, "s3cr3t") {
			t.Error(text)
		}
		issuerIsUp = true
		f.wantFound(1)
		f.wantFound(2)
		time.Sleep(10 * time.Minute)
		f.wantFound(3)
		oldestValid = 3
		f.wantError(4, false, "HTTP 401")
		f.wantFound(4)
		if issued != 3 {
			t.Errorf("%d tokens were issued", issued)
		}
	})
}

func TestTLSChecksTheServerAndShowsTheClientsCertificate(t *testing.T) {
	f := newFixture(t)
	server := httptest.NewUnstartedServer(f.Handler())
	server.TLS, server.Config.ErrorLog = &tls.Config{ClientAuth: tls.RequireAnyClientCert}, log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	key, err := x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	certificate := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	given := []string{"url=" + server.URL}
	reopen := func(more ...string) {
		given = append(given, more...)
		if f.client, err = Open(load(t, given...)); err != nil {
			t.Fatal(err)
		}
		t.Cleanup(f.client.Close)
	}
	reopen()
	f.wantError(1, false, "certificate signed by unknown authority")
	reopen("schema.registry.ssl.truststore.type=PEM", "schema.registry.ssl.truststore.certificates="+certificate)
	f.wantError(1, false, server.URL)
	reopen("schema.registry.ssl.keystore.type=PEM", "schema.registry.ssl.keystore.certificate.chain="+certificate,
		"schema.registry.ssl.keystore.key="+string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	f.wantFound(1)
}
