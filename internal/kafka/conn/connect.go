package conn

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"syscall"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/kafka/spec"
)

const (
	// answerTimeout is how long each bootstrap server has to answer, and a token server to come back before a first connection.
	answerTimeout = 10 * time.Second
	// rotationGrace is how long Connect waits for a login to work again.
	rotationGrace = time.Minute
)

// Connect returns a client that a broker has answered, or an error that names the
// cause. The given options come after those of the cluster, and so override them.
func Connect(ctx context.Context, c spec.Cluster, extra ...kgo.Opt) (*kgo.Client, error) {
	w := watch(c)
	r, err := w.current()
	if err != nil {
		return nil, fmt.Errorf("configuring the Kafka client: %w", err)
	}
	if c.Servers, err = r.servers(c.Servers); err != nil { // Errors name them.
		return nil, err
	}
	opts, err := Options(c)
	if err != nil {
		return nil, fmt.Errorf("configuring the Kafka client: %w", err)
	}
	// Once the ping has shown the settings to be right, a hang-up means a broker that is down behind a proxy, or is just dying.
	client, err := kgo.NewClient(append(append(opts, kgo.AlwaysRetryEOF()), extra...)...)
	if err != nil {
		return nil, fmt.Errorf("configuring the Kafka client for %v: %w", c, err)
	}
	if err := w.awaitAnswer(withLog(ctx, c.Log), client, c); err != nil {
		client.Close()
		switch _, noLogin := errors.AsType[*loginError](err); {
		case noLogin:
			return nil, fmt.Errorf("connecting to Kafka at %v: %w", c, err)
		case ctx.Err() != nil && !IsLoginFailure(err):
			return nil, fmt.Errorf("connecting to Kafka at %v: %w", c, ctx.Err())
		}
		return nil, fmt.Errorf("connecting to Kafka at %v: %s: %w", c, r.cause(err), err)
	}
	return client, nil
}

// awaitAnswer fails at once over a login that has never worked. It gives one that has the time to be rotated.
func (w *watched) awaitAnswer(ctx context.Context, client *kgo.Client, c spec.Cluster) error {
	_, proven := w.answered.Load(c.String())
	for started, retry := time.Now(), 0; ; retry++ {
		err := w.ping(ctx, client, c.Servers)
		waited := time.Since(started)
		switch {
		case err == nil:
			w.answered.Store(c.String(), true)
			return nil
		case proven && IsLoginFailure(err) && waited < rotationGrace:
			if retry == 0 {
				logOf(ctx).Warn("a Kafka login that has worked fails now; waiting for it to be renewed", "brokers", c.String(), "cause", err)
			}
		case loginIsUnavailable(err) && waited < answerTimeout:
		default:
			return err
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("%w: %w", ctx.Err(), err)
		case <-time.After(Backoff(retry + 3)):
		}
	}
}

func (w *watched) ping(ctx context.Context, client *kgo.Client, servers []string) error {
	// The token comes first, so that the time which its server takes is not held against a broker.
	if r, err := w.current(); err == nil && r.login != nil {
		_, _, err := r.login.Authenticate(ctx, servers[0])
		if _, noLogin := errors.AsType[*loginError](err); noLogin {
			return err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, answerTimeout*time.Duration(len(servers)))
	defer cancel()
	return client.Ping(ctx)
}

// cause says what a failed first request most likely means under these settings.
func (p properties) cause(err error) string {
	var (
		untrusted *tls.CertificateVerificationError
		notTLS    tls.RecordHeaderError
		op        *net.OpError
	)
	errors.As(err, &op)
	hungUp := errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE)
	switch {
	case errors.Is(err, kerr.SaslAuthenticationFailed):
		return "authentication failed: " + p.loginFault("is")
	case errors.Is(err, kerr.UnsupportedSaslMechanism):
		return "the broker does not offer the SASL mechanism " + p.get("sasl.mechanism")
	case errors.Is(err, kerr.IllegalSaslState):
		return "the broker does not expect SASL on this port; check security.protocol"
	case errors.As(err, &untrusted) && p.get("enable.ssl.certificate.verification") == "false":
		return "the broker's TLS certificate is not accepted, and Weir verifies it even with enable.ssl.certificate.verification=false; give its issuer as ssl.ca.location"
	case errors.As(err, &untrusted):
		return "the broker's TLS certificate is not accepted; check the trust store and the host name"
	case op != nil && op.Op == "dial":
		return "the broker is unreachable"
	case op != nil && op.Op == "remote error":
		return "the broker refused the TLS handshake; it may need a client certificate that it trusts"
	case errors.As(err, &notTLS):
		return "the broker does not speak TLS on this port; check security.protocol"
	case hungUp:
		return "the broker hung up: " + p.hangUpCauses()
	case errors.Is(err, context.DeadlineExceeded):
		return "the broker is unreachable, or does not answer with security.protocol=" + p.protocol()
	}
	return "the port does not speak Kafka's protocol with security.protocol=" + p.protocol()
}

// hangUpCauses lists them all, because a broker that hangs up gives no reason.
func (p properties) hangUpCauses() string {
	transport, login := "it may need TLS", "it may need SASL"
	if p.usesTLS() {
		transport = "it may not speak TLS on this port, or may need a client certificate"
	}
	if p.usesSASL() {
		login = p.loginFault("may be")
	}
	return fmt.Sprintf("%s, or %s (security.protocol is %s)", transport, login, p.protocol())
}

// loginFault says what a broker refuses, with a verb for how sure that is.
func (p properties) loginFault(is string) string {
	switch mechanism := p.get("sasl.mechanism"); {
	case mechanism == awsMSKIAM || isIAMBearerHandler(p.get(loginHandler)):
		return "the AWS identity " + is + " one that may not connect (kafka-cluster:Connect)"
	case mechanism == OAuthBearer:
		return "the token " + is + " one that the broker refuses, for its issuer, audience, scope or extensions"
	}
	return "the user name or the password " + is + " wrong"
}
