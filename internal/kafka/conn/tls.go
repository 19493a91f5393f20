package conn

import (
	"crypto/tls"
	"crypto/x509"
	"slices"
	"strings"
)

const identification = "ssl.endpoint.identification.algorithm"

func (p properties) checksHostName() bool {
	_, set := p[identification]
	return !set || strings.EqualFold(p.get(identification), "https")
}

func (p properties) tls() (*tls.Config, error) {
	config := new(tls.Config)
	var err error
	if config.MinVersion, config.MaxVersion, err = p.tlsVersions(); err != nil {
		return nil, err
	}
	if config.RootCAs, err = p.trustStore(); err != nil {
		return nil, err
	}
	if config.Certificates, err = p.keyStore(); err != nil {
		return nil, err
	}
	if !p.checksHostName() {
		if p.get(identification) != "" && !strings.EqualFold(p.get(identification), "none") {
			return nil, unsupported(identification, p.get(identification), "https, or none to accept any host name")
		}
		// Only the host name goes unchecked: the chain must still lead to a trusted certificate.
		config.InsecureSkipVerify = true
		config.VerifyConnection = func(s tls.ConnectionState) error { return verifyChain(s.PeerCertificates, config.RootCAs) }
	}
	return config, nil
}

func verifyChain(chain []*x509.Certificate, roots *x509.CertPool) error {
	if _, err := chain[0].Verify(x509.VerifyOptions{Roots: roots, Intermediates: poolOf(chain[1:])}); err != nil {
		return &tls.CertificateVerificationError{UnverifiedCertificates: chain, Err: err}
	}
	return nil
}

func poolOf(certificates []*x509.Certificate) *x509.CertPool {
	pool := x509.NewCertPool()
	for _, c := range certificates {
		pool.AddCert(c)
	}
	return pool
}

func (p properties) tlsVersions() (lowest, highest uint16, err error) {
	lowest, highest = tls.VersionTLS12, tls.VersionTLS13
	switch protocol := p.get("ssl.protocol"); protocol {
	case "", "TLS", "TLSv1.3":
	case "TLSv1.2":
		highest = tls.VersionTLS12
	default:
		return 0, 0, unsupported("ssl.protocol", protocol, "TLSv1.2 or TLSv1.3")
	}
	if enabled := p.list("ssl.enabled.protocols"); len(enabled) > 0 {
		if !slices.Contains(enabled, "TLSv1.2") {
			lowest = tls.VersionTLS13
		}
		if !slices.Contains(enabled, "TLSv1.3") {
			highest = tls.VersionTLS12
		}
	}
	if lowest > highest {
		return 0, 0, unsupported("ssl.enabled.protocols", p.get("ssl.enabled.protocols"), "TLSv1.2 or TLSv1.3, as far as ssl.protocol allows")
	}
	return lowest, highest, nil
}

// TLS returns the configuration that the ssl.* settings describe, for a client of another service than Kafka.
func TLS(settings map[string]string) (*tls.Config, error) { return properties(settings).tls() }
