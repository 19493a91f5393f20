package kafkaio

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/weirstream/weir/internal/kafka/conn"
)

// Token is what the callback of [OAuthBearer] returns.
type Token struct {
	// Value is the token itself, without the word Bearer.
	Value string
	// Expiry is when it ends. If that is zero, a JWT's own expiry counts, and any other token is used for a minute.
	Expiry time.Time
	// Extensions are SASL extensions to send with it, such as Confluent Cloud's logicalCluster.
	Extensions map[string]string
}

// OAuthBearer logs in with SASL/OAUTHBEARER, and the tokens that fn returns. Declare
// it at package level, which is how fn reaches a worker in another process:
//
//	var login = kafkaio.OAuthBearer("vault", tokenFromVault)
//
// A client.properties file chooses it by its name, which is how the runner's own connection gets it:
//
//	sasl.mechanism=OAUTHBEARER
//	sasl.login.callback.handler.class=vault
//
// All of a process's connections share one token. fn is called when there is none, when four fifths of its life are
// over, and when a broker refuses it. It has 15 seconds, and an error is taken to pass. Errors are logged, so keep secrets out of them.
//
// The name has letters, digits, dots, underscores and hyphens. OAuthBearer panics if it is declared twice.
func OAuthBearer(name string, fn func(context.Context) (Token, error)) SASL {
	err := errors.New("the function is nil")
	if fn != nil {
		err = conn.DeclareCallback(name, func(ctx context.Context) (conn.Token, error) {
			token, err := fn(ctx)
			return conn.Token(token), err
		})
	}
	if err != nil {
		panic(fmt.Errorf("kafkaio.OAuthBearer: %w", err))
	}
	return login{Mechanism: conn.OAuthBearer, Username: name}.sasl()
}
