package settings

import (
	"errors"
	"net/url"
	"strings"
)

// Login has at most one of a user, a token and an issuer.
type Login struct {
	User, Password string
	Token          string
	// Issuer is the URL that gives tokens for OAuth's client credentials.
	Issuer, ClientID, ClientSecret string
	Scopes                         []string
	// Cluster and Pool go with a token to Confluent Cloud.
	Cluster, Pool string
}

func parseLogin(p *properties, inURL *url.Userinfo) (l Login) {
	const userInfo, basicSource, bearerSource = "basic.auth.user.info", "basic.auth.credentials.source", "bearer.auth.credentials.source"
	// Java needs the source named, and Python takes the login alone. Both kinds of file work.
	if source := p.choice(basicSource, "URL", "USER_INFO"); source == "USER_INFO" || source == "" && p.text(userInfo) != "" {
		var ok bool
		if l.User, l.Password, ok = strings.Cut(p.text(userInfo), ":"); !ok || l.User == "" {
			p.refuse(errors.New(userInfo + " must be user:password"))
		}
	} else if inURL != nil {
		l.User = inURL.Username()
		l.Password, _ = inURL.Password()
	}

	switch p.choice(bearerSource, "STATIC_TOKEN", "OAUTHBEARER") {
	case "OAUTHBEARER":
		l.Issuer = p.needed("bearer.auth.issuer.endpoint.url", "OAUTHBEARER")
		l.ClientID, l.ClientSecret = p.needed("bearer.auth.client.id", "OAUTHBEARER"), p.needed("bearer.auth.client.secret", "OAUTHBEARER")
		l.Scopes = strings.Fields(p.text("bearer.auth.scope"))
		if u, ok := parseURL(l.Issuer); l.Issuer != "" && (!ok || u.User != nil) {
			p.refuse(errors.New("bearer.auth.issuer.endpoint.url must be like https://host/token"))
		}
	case "STATIC_TOKEN":
		l.Token = p.needed("bearer.auth.token", "STATIC_TOKEN")
	default:
		l.Token = p.text("bearer.auth.token")
	}
	if l.Token != "" || l.Issuer != "" {
		l.Cluster, l.Pool = p.text("bearer.auth.logical.cluster"), p.text("bearer.auth.identity.pool.id")
		if l.User != "" {
			p.refuse(errors.New("there is both a basic and a bearer login; keep one"))
		}
	}
	return l
}
