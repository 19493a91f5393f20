package conn

import (
	"errors"
	"slices"

	"github.com/twmb/franz-go/pkg/sasl"
)

const awsMSKIAM = "AWS_MSK_IAM"

func isIAMBearerHandler(class string) bool {
	return isClass(class, "msk.auth.iam.IAMOAuthBearerLoginCallbackHandler")
}

// iamTuning is accepted and has no effect. It times the retries of AWS's library, and makes it log.
var iamTuning = []string{"awsDebugCreds", "awsMaxRetries", "awsMaxBackOffTimeMs"}

type iamKey struct {
	mechanism string
	identity  IAMIdentity
}

// iamLogins lets all the settings that have the same identity share its credentials.
var iamLogins shared[iamKey, sasl.Mechanism]

// iam takes the options of AWS's library aws-msk-iam-auth.
func (p properties) iam(mechanism string, options properties) (sasl.Mechanism, error) {
	if MSKIAM == nil {
		return nil, notLinked("the IAM login of Amazon MSK", "mskiam")
	}
	if class := p.get(clientHandler); class != "" && !isClass(class, "msk.auth.iam.IAMClientCallbackHandler") && !isIAMBearerHandler(class) {
		return nil, unsupported(clientHandler, class, "software.amazon.msk.auth.iam.IAMClientCallbackHandler")
	}
	known := slices.Clone(iamTuning)
	option := func(name string) string {
		known = append(known, name)
		return options.get(name)
	}
	id := IAMIdentity{
		Profile: option("awsProfileName"), STSRegion: option("awsStsRegion"),
		Role: option("awsRoleArn"), SessionName: option("awsRoleSessionName"), ExternalID: option("awsRoleExternalId"),
		AccessKey: option("awsRoleAccessKeyId"), SecretKey: option("awsRoleSecretAccessKey"), SessionToken: option("awsRoleSessionToken"),
	}
	switch err := options.refuseOptionsBut(known); {
	case err != nil:
		return nil, err
	case id.Role == "" && id.ExternalID+id.AccessKey+id.SecretKey+id.SessionToken != "":
		return nil, errors.New("sasl.jaas.config has options for a role, and no awsRoleArn")
	case (id.AccessKey == "") != (id.SecretKey == ""):
		return nil, errors.New("sasl.jaas.config needs both awsRoleAccessKeyId and awsRoleSecretAccessKey, or neither")
	}
	return iamLogins.get(iamKey{mechanism, id}, func() sasl.Mechanism { return MSKIAM(mechanism, id) }), nil
}
