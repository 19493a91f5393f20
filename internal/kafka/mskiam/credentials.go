package mskiam

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/sts"

	"github.com/weirstream/weir/internal/kafka/conn"
)

// keys are credentials, and the region of the configuration that gave them, if it has one.
type keys struct {
	aws.Credentials
	region string
}

type identity conn.IAMIdentity

// These are the defaults of AWS's Java library. A role's trust policy may name the session.
const defaultSession, globalSTS = "aws-msk-iam-auth", "aws-global"

// fetch loads AWS's configuration anew each time, since the SDK reads a credentials file only once.
func (id identity) fetch(ctx context.Context) (k keys, expiry time.Time, err error) {
	cfg, err := config.LoadDefaultConfig(ctx, config.WithSharedConfigProfile(id.Profile), config.WithDefaultRegion(globalSTS))
	if err != nil {
		return k, expiry, fmt.Errorf("%w: AWS's configuration: %w", conn.ErrLoginRefused, err)
	}
	if cfg.Region != globalSTS {
		k.region = cfg.Region
	}
	if k.Credentials, err = id.provider(cfg).Retrieve(ctx); err != nil {
		if isRefusal(err) {
			return k, expiry, fmt.Errorf("%w by AWS: %w", conn.ErrLoginRefused, err)
		}
		return k, expiry, fmt.Errorf("finding AWS credentials: %w", err)
	}
	if k.CanExpire {
		expiry = k.Expires
	}
	return k, expiry, nil
}

func (id identity) provider(cfg aws.Config) aws.CredentialsProvider {
	if id.Role == "" {
		return cfg.Credentials
	}
	if id.AccessKey != "" {
		cfg.Credentials = credentials.NewStaticCredentialsProvider(id.AccessKey, id.SecretKey, id.SessionToken)
	}
	cfg.Region = cmp.Or(id.STSRegion, cfg.Region)
	return stscreds.NewAssumeRoleProvider(sts.NewFromConfig(cfg), id.Role, func(o *stscreds.AssumeRoleOptions) {
		o.RoleSessionName = cmp.Or(id.SessionName, defaultSession)
		if id.ExternalID != "" {
			o.ExternalID = &id.ExternalID
		}
	})
}

// isRefusal tells a denied request from one that was throttled, which AWS answers with the same status.
func isRefusal(err error) bool {
	answer, ok := errors.AsType[*awshttp.ResponseError](err)
	if !ok || retry.IsErrorThrottles(retry.DefaultThrottles).IsErrorThrottle(err).Bool() {
		return false
	}
	status := answer.HTTPStatusCode()
	return status == http.StatusBadRequest || status == http.StatusUnauthorized || status == http.StatusForbidden
}
