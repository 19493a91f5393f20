package registry

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/weirstream/weir/internal/schemas/settings"
)

// login signs requests, and keeps its secrets out of texts.
type login struct {
	settings.Login
	http   *http.Client
	issuer *clientcredentials.Config
	issued atomic.Pointer[oauth2.Token]
}

func newLogin(s settings.Login, client *http.Client) *login {
	l := &login{Login: s, http: client}
	if s.Issuer != "" {
		l.issuer = &clientcredentials.Config{TokenURL: s.Issuer, ClientID: s.ClientID, ClientSecret: s.ClientSecret, Scopes: s.Scopes}
	}
	return l
}

func (l *login) sign(r *http.Request) error {
	if l.User != "" {
		r.SetBasicAuth(l.User, l.Password)
	}
	token, err := l.token(r.Context())
	if token != "" {
		r.Header.Set("Authorization", "Bearer "+token)
	}
	if l.Cluster != "" {
		r.Header.Set("target-sr-cluster", l.Cluster)
	}
	if l.Pool != "" {
		r.Header.Set("Confluent-Identity-Pool-Id", l.Pool)
	}
	return err
}

func (l *login) token(ctx context.Context) (string, error) {
	if l.issuer == nil {
		return l.Token, nil
	}
	if token := l.issued.Load(); token.Valid() {
		return token.AccessToken, nil
	}
	token, err := l.issuer.Token(context.WithValue(ctx, oauth2.HTTPClient, l.http))
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok { // Its own text has the whole body.
		return "", fmt.Errorf("the token issuer %s answers HTTP %d %.100s", l.Issuer, refusal.Response.StatusCode, refusal.ErrorCode)
	} else if err != nil {
		return "", fmt.Errorf("getting a token: %w", err)
	}
	l.issued.Store(token)
	return token.AccessToken, nil
}

// forget has the next request get a new token, since one can be revoked before its time.
func (l *login) forget() {
	if token := l.issued.Load(); token != nil {
		l.issued.Store(&oauth2.Token{AccessToken: token.AccessToken, Expiry: time.Unix(1, 0)})
	}
}

// scrub is for what a server has said, which may repeat what it was sent.
func (l *login) scrub(text string) string {
	secrets := []string{l.Password, l.Token, l.ClientSecret}
	if l.User != "" {
		secrets = append([]string{base64.StdEncoding.EncodeToString([]byte(l.User + ":" + l.Password))}, secrets...)
	}
	if token := l.issued.Load(); token != nil {
		secrets = append(secrets, token.AccessToken)
	}
	for _, secret := range secrets {
		if secret != "" {
			text = strings.ReplaceAll(text, secret, "[hidden]")
		}
	}
	return text
}
