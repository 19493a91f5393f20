package conn

import (
	"crypto/tls"
	"errors"
	"net"

	"github.com/twmb/franz-go/pkg/kerr"
)

// ErrLoginRefused is wrapped by the error of a token server, or of AWS, that has answered and said no.
var ErrLoginRefused = errors.New("the login is refused")

// loginError is a failure to get a token or credentials. It hides its cause from errors.As,
// since franz-go and Connect would take a token server that is down for a broker that is.
type loginError struct{ cause error }

// LoginError marks the cause as a failure to get a token or credentials. A Renewal does that itself.
func LoginError(cause error) error { return &loginError{cause} }

func (e *loginError) Error() string { return "getting the Kafka login: " + e.cause.Error() }

func (e *loginError) Is(target error) bool {
	return target == ErrLoginRefused && errors.Is(e.cause, target)
}

// loginIsUnavailable reports whether asking again for a token or credentials may help.
func loginIsUnavailable(err error) bool {
	_, failed := errors.AsType[*loginError](err)
	return failed && !errors.Is(err, ErrLoginRefused)
}

// IsLoginFailure reports whether a connection has failed over a password, a token or a certificate.
// Where the same settings have worked before, that is how the middle of a rotation looks, and it may pass.
func IsLoginFailure(err error) bool {
	_, noLogin := errors.AsType[*loginError](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	op, network := errors.AsType[*net.OpError](err)
	return noLogin || untrusted || network && op.Op == "remote error" || errors.Is(err, kerr.SaslAuthenticationFailed)
}
