// Package mskiam lets a program log in to Amazon MSK with an AWS identity. Import it for its side effect:
//
//	import _ "github.com/weirstream/weir/kafkaio/mskiam"
//
// The runner and package kafkaio then take such a login from a client.properties file:
//
//	security.protocol=SASL_SSL
//	sasl.mechanism=AWS_MSK_IAM
//	sasl.jaas.config=software.amazon.msk.auth.iam.IAMLoginModule required;
//
// It is a package of its own so that other programs do not link the AWS SDK. See docs/logins.md.
package mskiam

import _ "github.com/weirstream/weir/internal/kafka/mskiam" // It registers the login.
