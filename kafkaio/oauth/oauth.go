// Package oauth lets a program log in to Kafka with OAuth's client credentials. Import it for its side effect:
//
//	import _ "github.com/weirstream/weir/kafkaio/oauth"
//
// The runner and package kafkaio then take such a login from a client.properties file:
//
//	security.protocol=SASL_SSL
//	sasl.mechanism=OAUTHBEARER
//	sasl.oauthbearer.token.endpoint.url=https://login.example.com/oauth2/token
//	sasl.oauthbearer.client.credentials.client.id=orders
//	sasl.oauthbearer.client.credentials.client.secret=...
//
// It is a package of its own so that other programs do not link it. See docs/logins.md.
package oauth

import _ "github.com/weirstream/weir/internal/kafka/oauth" // It registers the login.
