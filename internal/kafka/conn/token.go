package conn

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/oauth"
)

// Token is what OAUTHBEARER logs in with.
type Token struct {
	Value string
	// Expiry is zero if it is not known. A JWT then gives its own.
	Expiry     time.Time
	Extensions map[string]string
}

// TokenFunc gets a new token.
type TokenFunc func(context.Context) (Token, error)

// These are the forms that a Kafka broker accepts. It hangs up on any other.
var (
	tokenSyntax          = regexp.MustCompile(`^[\w\-.~+/]+=*$`)
	extensionNameSyntax  = regexp.MustCompile(`^[A-Za-z]+$`)
	extensionValueSyntax = regexp.MustCompile(`^[\x21-\x7e \t\r\n]+$`)
)

func checkExtensions(extensions map[string]string) error {
	for name, value := range extensions {
		if !extensionNameSyntax.MatchString(name) || name == "auth" {
			return errors.New("the name of a SASL extension must have only letters, and not be auth")
		}
		if !extensionValueSyntax.MatchString(value) {
			return fmt.Errorf("the SASL extension %s must have a value in printable ASCII", name)
		}
	}
	return nil
}

// checked is fetch for a Renewal.
func (fetch TokenFunc) checked(ctx context.Context) (Token, time.Time, error) {
	token, err := fetch(ctx)
	if err != nil {
		return Token{}, time.Time{}, err
	}
	if !tokenSyntax.MatchString(token.Value) {
		return Token{}, time.Time{}, errors.New("the token is empty, or has a space or another character that no bearer token has")
	}
	if token.Expiry.IsZero() {
		token.Expiry = jwtExpiry(token.Value)
	}
	return token, token.Expiry, checkExtensions(token.Extensions)
}

// jwtExpiry is zero if the token is no JWT. To verify it is the broker's job.
func jwtExpiry(token string) time.Time {
	parts := strings.Split(token, ".")
	if len(parts) != 3 {
		return time.Time{}
	}
	var claims struct{ Exp float64 }
	payload, err := base64.RawURLEncoding.DecodeString(strings.TrimRight(parts[1], "="))
	if err != nil || json.Unmarshal(payload, &claims) != nil || claims.Exp <= 0 {
		return time.Time{}
	}
	return time.Unix(int64(min(claims.Exp, 1<<40)), 0)
}

// tokenSource is a Renewal of tokens, or a tokenFile.
type tokenSource interface {
	Get(context.Context) (Token, error)
	Doubt()
}

// bearer is the mechanism OAUTHBEARER.
type bearer struct {
	tokens tokenSource
	// extensions are those of the settings. A token's own go over them.
	extensions map[string]string
}

func (bearer) Name() string { return OAuthBearer }

func (b bearer) Authenticate(ctx context.Context, address string) (sasl.Session, []byte, error) {
	token, err := b.tokens.Get(ctx)
	if err != nil {
		return nil, nil, err
	}
	auth := oauth.Auth{Token: token.Value, Extensions: map[string]string{}}
	maps.Copy(auth.Extensions, b.extensions)
	maps.Copy(auth.Extensions, token.Extensions)
	session, first, err := auth.AsMechanism().Authenticate(ctx, address)
	return bearerSession{session, b.tokens}, first, err
}

type bearerSession struct {
	sasl.Session
	tokens tokenSource
}

// Challenge gets an empty answer unless the broker refuses the token.
func (s bearerSession) Challenge(answer []byte) (done bool, reply []byte, err error) {
	if len(answer) > 0 {
		s.tokens.Doubt()
	}
	return s.Session.Challenge(answer)
}
