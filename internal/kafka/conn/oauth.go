package conn

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/sasl"
)

// OAuthBearer is the SASL mechanism that logs in with a token.
const OAuthBearer = "OAUTHBEARER"

const (
	oauthEndpoint     = "sasl.oauthbearer.token.endpoint.url"
	oauthClientID     = "sasl.oauthbearer.client.credentials.client.id"
	oauthClientSecret = "sasl.oauthbearer.client.credentials.client.secret"
	oauthScope        = "sasl.oauthbearer.scope"
	oauthExtensions   = "sasl.oauthbearer.extensions"
	oauthURLEncode    = "sasl.oauthbearer.header.urlencode"
	oauthMethod       = "sasl.oauthbearer.method"
	oauthGrant        = "sasl.oauthbearer.grant.type"
	oauthRetriever    = "sasl.oauthbearer.jwt.retriever.class"
)

var oauthSettings = []string{
	oauthEndpoint, oauthClientID, oauthClientSecret, oauthScope, oauthExtensions, oauthURLEncode, oauthMethod, oauthGrant, oauthRetriever,
}

// oauthTuning is accepted and has no effect. It times the Java client's requests, and names claims that only a broker acts on.
var oauthTuning = []string{
	"sasl.login.connect.timeout.ms", "sasl.login.read.timeout.ms", "sasl.login.retry.backoff.ms", "sasl.login.retry.backoff.max.ms",
	"sasl.login.refresh.window.factor", "sasl.login.refresh.window.jitter", "sasl.login.refresh.min.period.seconds", "sasl.login.refresh.buffer.seconds",
	"sasl.oauthbearer.scope.claim.name", "sasl.oauthbearer.sub.claim.name",
}

// isOAuthHandler knows Kafka's own handler, which was in the package secured before 3.4.
func isOAuthHandler(class string) bool {
	return isClass(class, "common.security.oauthbearer.OAuthBearerLoginCallbackHandler", "common.security.oauthbearer.secured.OAuthBearerLoginCallbackHandler")
}

// tokenSources lets all the settings that have the same login share its tokens.
var tokenSources shared[digest, tokenSource]

func (p properties) oauth() (sasl.Mechanism, error) {
	options, err := p.jaasOptions(OAuthBearer, "OAuthBearerLoginModule")
	if err != nil {
		return nil, err
	}
	handler := p.get(loginHandler)
	if isIAMBearerHandler(handler) {
		return p.iam(OAuthBearer, options)
	}
	if err := p.refuseHandler(clientHandler); err != nil {
		return nil, err
	}
	b := bearer{}
	if b.extensions, err = p.extensions(options); err != nil {
		return nil, err
	}
	if handler == "" || isOAuthHandler(handler) {
		b.tokens, err = p.endpointTokens(options)
	} else {
		b.tokens, err = declaredCallback(handler)
	}
	return b, err
}

// extensions joins Java's, which are options of the login module, and librdkafka's list.
func (p properties) extensions(options properties) (map[string]string, error) {
	const prefix = "extension_"
	all := map[string]string{}
	for name, value := range options.under(prefix) {
		all[name[len(prefix):]] = value
	}
	for _, pair := range p.list(oauthExtensions) {
		name, value, ok := strings.Cut(pair, "=")
		if !ok {
			return nil, fmt.Errorf("%s is not a list of name=value, separated by commas", oauthExtensions)
		}
		name = strings.TrimSpace(name)
		value, err := agreed(oauthExtensions, strings.TrimSpace(value), "the extensions of sasl.jaas.config", all[name])
		if err != nil {
			return nil, err
		}
		all[name] = value
	}
	return all, checkExtensions(all)
}

func (p properties) endpointTokens(options properties) (tokenSource, error) {
	if err := p.checkGrant(); err != nil {
		return nil, err
	}
	known := slices.Concat(tlsSettings, slices.Collect(maps.Keys(options.under("extension_"))), []string{"clientId", "clientSecret", "scope"})
	if err := options.refuseOptionsBut(known); err != nil {
		return nil, err
	}
	if p.get(oauthEndpoint) == "" {
		return nil, fmt.Errorf("sasl.mechanism=%s needs %s, or the name of a token callback as %s", OAuthBearer, oauthEndpoint, loginHandler)
	}
	key := p.under("sasl.", "https.").digest()
	switch endpoint, err := url.Parse(p.get(oauthEndpoint)); {
	case err != nil: // Its error would quote the value.
	case endpoint.Scheme == "file" && (endpoint.Host == "" || endpoint.Host == "localhost"):
		return tokenSources.get(key, func() tokenSource { return &tokenFile{path: cmp.Or(endpoint.Opaque, endpoint.Path)} }), nil
	case (endpoint.Scheme == "https" || endpoint.Scheme == "http") && endpoint.Host != "":
		client, err := p.oauthClient(options)
		if err != nil {
			return nil, err
		}
		return tokenSources.get(key, func() tokenSource { return NewRenewal(ClientCredentials(client).checked) }), nil
	}
	return nil, fmt.Errorf("%s is not of the form https://host/path or file:/path", oauthEndpoint)
}

// checkGrant refuses the other ways in which Kafka and librdkafka can get a token from an endpoint.
func (p properties) checkGrant() error {
	if method := p.get(oauthMethod); method != "" && !strings.EqualFold(method, "oidc") {
		return unsupported(oauthMethod, method, "oidc")
	}
	if grant := p.get(oauthGrant); grant != "" && grant != "client_credentials" {
		return unsupported(oauthGrant, grant, "client_credentials")
	}
	if class := p.get(oauthRetriever); class != "" && !isClass(class, "oauthbearer.DefaultJwtRetriever", "oauthbearer.ClientCredentialsJwtRetriever", "oauthbearer.FileJwtRetriever") {
		return unsupported(oauthRetriever, class, "Kafka's ClientCredentialsJwtRetriever or FileJwtRetriever, or a token callback")
	}
	return nil
}

func (p properties) oauthClient(options properties) (c OAuthClient, err error) {
	if ClientCredentials == nil {
		return c, notLinked("the OAuth login with client credentials", "oauth")
	}
	c.Endpoint = p.get(oauthEndpoint)
	var idErr, secretErr, scopeErr error
	c.ID, idErr = agreed("the client id among the sasl.oauthbearer settings", p.get(oauthClientID), "clientId in sasl.jaas.config", options.get("clientId"))
	c.Secret, secretErr = agreed("the client secret among the sasl.oauthbearer settings", p.get(oauthClientSecret), "clientSecret in sasl.jaas.config", options.get("clientSecret"))
	c.Scope, scopeErr = agreed(oauthScope, p.get(oauthScope), "scope in sasl.jaas.config", options.get("scope"))
	if err := cmp.Or(idErr, secretErr, scopeErr); err != nil {
		return c, err
	}
	if c.ID == "" || c.Secret == "" {
		return c, errors.New("the token server needs a client id and a secret: give " + oauthClientID + " and .secret, " +
			"sasl.oauthbearer.client.id and .secret, or clientId and clientSecret in sasl.jaas.config")
	}
	switch encode := strings.ToLower(p.get(oauthURLEncode)); encode {
	case "", "false", "true":
		c.URLEncode = encode == "true"
	default:
		return c, unsupported(oauthURLEncode, p.get(oauthURLEncode), "true or false")
	}
	// Neither Kafka nor librdkafka uses the brokers' stores for the token server.
	stores := options.under("ssl.")
	for name, value := range p.under("https.ca.") {
		stores["ssl"+strings.TrimPrefix(name, "https")] = value
	}
	c.TLS = stores.tls
	if _, err := c.TLS(); err != nil {
		return c, fmt.Errorf("TLS for the token server (https.ca.*, or the ssl.* options of sasl.jaas.config): %w", err)
	}
	return c, nil
}
