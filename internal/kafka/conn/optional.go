package conn

import (
	"crypto/tls"
	"fmt"

	"github.com/twmb/franz-go/pkg/sasl"
)

// These logins need libraries that most programs should not link. A package sets each while
// it is initialised, which is before the package of any program that imports it.
var (
	// ClientCredentials returns the function that asks a token server for an OAuth client's tokens.
	ClientCredentials func(OAuthClient) TokenFunc
	// MSKIAM returns the mechanism, AWS_MSK_IAM or OAUTHBEARER, that logs in to Amazon MSK with an identity.
	MSKIAM func(mechanism string, identity IAMIdentity) sasl.Mechanism
)

// OAuthClient is what the client credentials grant needs.
type OAuthClient struct {
	// Endpoint is a valid http or https URL.
	Endpoint, ID, Secret, Scope string
	// URLEncode escapes the id and the secret in the Authorization header, as the standard says and many servers do not expect.
	URLEncode bool
	// TLS returns the configuration for the endpoint, from what its stores have at that moment.
	TLS func() (*tls.Config, error)
}

// IAMIdentity says where AWS credentials come from. Its zero value is the default chain.
type IAMIdentity struct {
	Profile string
	// Role, if not empty, is assumed with those credentials, or else with the given keys.
	Role, SessionName, ExternalID, STSRegion string
	AccessKey, SecretKey, SessionToken       string
}

func notLinked(login, pkg string) error {
	return fmt.Errorf(`%s is not part of this program; add: import _ "github.com/weirstream/weir/kafkaio/%s"`, login, pkg)
}
