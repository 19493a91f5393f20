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

// answerTimeout is how long each bootstrap server has to answer.
const answerTimeout = 10 * time.Second

// Connect returns a client that a broker has answered, or an error that names the
// cause. The given options come after those of the cluster, and so override them.
func Connect(ctx context.Context, c spec.Cluster, extra ...kgo.Opt) (*kgo.Client, error) {
	servers, err := Servers(c)
	if err != nil {
		return nil, err
	}
	c.Servers = servers // Errors name them.
	opts, err := Options(c)
	if err != nil {
		return nil, fmt.Errorf("configuring the Kafka client: %w", err)
	}
	// Once the ping has shown the settings to be right, a hang-up means a broker that is down behind a proxy, or is just dying.
	client, err := kgo.NewClient(append(append(opts, kgo.AlwaysRetryEOF()), extra...)...)
	if err != nil {
		return nil, fmt.Errorf("configuring the Kafka client for %v: %w", c, err)
	}
	pingCtx, cancel := context.WithTimeout(ctx, answerTimeout*time.Duration(len(servers)))
	defer cancel()
	if err := client.Ping(pingCtx); err != nil {
		client.Close()
		if ctx.Err() != nil {
			return nil, fmt.Errorf("connecting to Kafka at %v: %w", c, ctx.Err())
		}
		return nil, fmt.Errorf("connecting to Kafka at %v: %s: %w", c, properties(c.Properties).cause(err), err)
	}
	return client, nil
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
		return "authentication failed: the user name or the password is wrong"
	case errors.Is(err, kerr.UnsupportedSaslMechanism):
		return "the broker does not offer the SASL mechanism " + p.get("sasl.mechanism")
	case errors.Is(err, kerr.IllegalSaslState):
		return "the broker does not expect SASL on this port; check security.protocol"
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
		login = "the user name or the password may be wrong"
	}
	return fmt.Sprintf("%s, or %s (security.protocol is %s)", transport, login, p.protocol())
}
