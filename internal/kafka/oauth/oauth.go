// Package oauth gets tokens with OAuth's client credentials grant. Importing it gives package conn that login.
package oauth

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/weirstream/weir/internal/kafka/conn"
)

func init() {
	conn.ClientCredentials = func(c conn.OAuthClient) conn.TokenFunc { return client(c).fetch }
}

type client conn.OAuthClient

func (c client) fetch(ctx context.Context) (conn.Token, error) {
	config := clientcredentials.Config{
		TokenURL: c.Endpoint, ClientID: c.ID, ClientSecret: c.Secret, Scopes: strings.Fields(c.Scope), AuthStyle: oauth2.AuthStyleInHeader,
	}
	// A redirect would take the secret to a server that the settings do not name.
	sender := &http.Client{Transport: c, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	token, err := config.Token(context.WithValue(ctx, oauth2.HTTPClient, sender))
	if err != nil {
		return conn.Token{}, fmt.Errorf("the token server %s: %w", c.server(), explain(err))
	}
	return conn.Token{Value: token.AccessToken, Expiry: token.Expiry}, nil
}

// RoundTrip makes a new connection for each of the rare requests, with the stores as they are then.
func (c client) RoundTrip(request *http.Request) (*http.Response, error) {
	config, err := c.TLS()
	if err != nil {
		return nil, err
	}
	request = request.Clone(request.Context())
	request.Header.Set("Accept", "application/json")
	if !c.URLEncode { // The library always escapes them. By default neither Kafka nor librdkafka does.
		request.SetBasicAuth(c.ID, c.Secret)
	}
	return (&http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: config, DisableKeepAlives: true}).RoundTrip(request)
}

// server names only the host, since the rest of a URL can hold a secret.
func (c client) server() string {
	endpoint, err := url.Parse(c.Endpoint)
	if err != nil {
		return "of the settings"
	}
	return "at " + endpoint.Host
}

// errorCode is the form of the standard's codes, such as invalid_client.
var errorCode = regexp.MustCompile(`^[a-z]+(_[a-z]+)+$`)

// explain leaves out the URL and the body of an answer, in which a server may repeat what it was sent.
func explain(err error) error {
	if failed, ok := errors.AsType[*url.Error](err); ok {
		if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
			return fmt.Errorf("%w: %w; give its issuer as https.ca.location, or as the option ssl.truststore.location of sasl.jaas.config", conn.ErrLoginRefused, failed.Err)
		}
		return fmt.Errorf("it cannot be reached: %w", failed.Err)
	}
	answer, ok := errors.AsType[*oauth2.RetrieveError](err)
	if !ok {
		return errors.New("its answer has no access_token; check sasl.oauthbearer.token.endpoint.url")
	}
	status := answer.Response.StatusCode
	said := fmt.Sprintf("it answers %d %s", status, http.StatusText(status))
	if errorCode.MatchString(answer.ErrorCode) {
		said += " (" + answer.ErrorCode + ")"
	}
	switch {
	case status >= http.StatusInternalServerError, status == http.StatusTooManyRequests, status == http.StatusRequestTimeout:
		return errors.New(said)
	case status == http.StatusBadRequest, status == http.StatusUnauthorized, status == http.StatusForbidden, answer.ErrorCode != "":
		return fmt.Errorf("%w: %s; check the client id, the secret and the scope", conn.ErrLoginRefused, said)
	}
	return fmt.Errorf("%w: %s; check sasl.oauthbearer.token.endpoint.url", conn.ErrLoginRefused, said)
}
