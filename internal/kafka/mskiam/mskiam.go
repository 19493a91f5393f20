// Package mskiam logs in to Amazon MSK with an AWS identity. Importing it gives package conn that login.
package mskiam

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"

	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/twmb/franz-go/pkg/sasl"
	saslaws "github.com/twmb/franz-go/pkg/sasl/aws"
	"github.com/twmb/franz-go/pkg/sasl/oauth"

	"github.com/weirstream/weir/internal/kafka/conn"
)

func init() {
	conn.MSKIAM = func(mechanism string, id conn.IAMIdentity) sasl.Mechanism {
		return login{mechanism, conn.NewRenewal(identity(id).fetch)}
	}
}

// userAgent is what a policy's condition aws:UserAgent sees.
const userAgent = "weir"

// login signs a request to connect, anew for each connection.
type login struct {
	mechanism string
	keys      *conn.Renewal[keys]
}

func (l login) Name() string { return l.mechanism }

func (l login) Authenticate(ctx context.Context, address string) (sasl.Session, []byte, error) {
	k, err := l.keys.Get(ctx)
	if err != nil {
		return nil, nil, err
	}
	if l.mechanism != conn.OAuthBearer {
		auth := saslaws.Auth{AccessKey: k.AccessKeyID, SecretKey: k.SecretAccessKey, SessionToken: k.SessionToken, UserAgent: userAgent}
		if !strings.Contains(address, ":") { // A bootstrap server may come without its port, which is not signed.
			address += ":0"
		}
		session, first, err := auth.AsManagedStreamingIAMMechanism().Authenticate(ctx, address)
		if err != nil { // It fails only if neither the address nor the environment has a region.
			return nil, nil, noRegion(address)
		}
		return session, first, nil
	}
	token, err := k.token(ctx, address)
	if err != nil {
		return nil, nil, err
	}
	return oauth.Auth{Token: token}.AsMechanism().Authenticate(ctx, address)
}

// brokerRegion finds it in a name such as b-1.orders.abc123.c2.kafka.eu-west-1.amazonaws.com.
var brokerRegion = regexp.MustCompile(`\.([a-z]+(?:-[a-z]+)+-\d+)\.(?:vpce\.)?(?:amazonaws\.|api\.aws)`)

func noRegion(address string) error {
	return conn.LoginError(fmt.Errorf("%w: the broker's address %s names no AWS region; set AWS_REGION", conn.ErrLoginRefused, address))
}

// token is the signed request as a URL, which is what MSK takes for a bearer token.
func (k keys) token(ctx context.Context, address string) (string, error) {
	region := k.region
	if named := brokerRegion.FindStringSubmatch(strings.ToLower(address)); named != nil {
		region = named[1]
	}
	if region == "" {
		return "", noRegion(address)
	}
	query := url.Values{"Action": {"kafka-cluster:Connect"}, "X-Amz-Expires": {"900"}}
	// The request is signed and never sent.
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "https://kafka."+region+".amazonaws.com/?"+query.Encode(), nil)
	if err != nil {
		return "", noRegion(address)
	}
	signed, _, err := v4.NewSigner().PresignHTTP(ctx, k.Credentials, request, fmt.Sprintf("%x", sha256.Sum256(nil)), "kafka-cluster", region, time.Now())
	if err != nil {
		return "", conn.LoginError(fmt.Errorf("signing the token: %w", err))
	}
	return base64.RawURLEncoding.EncodeToString([]byte(signed + "&User-Agent=" + userAgent)), nil
}
