package conn

import (
	"bytes"
	"cmp"
	"crypto"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"strings"

	"software.sslmate.com/src/go-pkcs12"
)

type storeFormat int

const (
	noStore storeFormat = iota
	pemStore
	jksStore
	pkcs12Store
)

// store returns the content of the store whose settings begin with prefix. The
// inline settings hold PEM text in place of a file.
func (p properties) store(prefix string, inline ...string) ([]byte, storeFormat, error) {
	kind := strings.ToUpper(cmp.Or(p.get(prefix+".type"), "JKS"))
	if kind != "JKS" && kind != "PKCS12" && kind != "PEM" {
		return nil, noStore, unsupported(prefix+".type", p.get(prefix+".type"), "PEM, PKCS12 or JKS")
	}
	path, text := p.get(prefix+".location"), ""
	for _, name := range inline {
		text += p.get(name)
	}
	switch {
	case text != "" && path != "":
		return nil, noStore, fmt.Errorf("both %s.location and %s are set; keep one", prefix, inline[0])
	case text != "":
		return []byte(text), pemStore, nil
	case path == "":
		return nil, noStore, nil
	}
	data, err := p.readLocation(prefix + ".location")
	switch {
	case err != nil:
		return nil, noStore, err
	case kind == "PEM":
		return data, pemStore, nil
	// Java opens either of its formats under either name.
	case bytes.HasPrefix(data, []byte(jksMagic)):
		return data, jksStore, nil
	case bytes.Contains(data, []byte("-----BEGIN ")):
		return nil, noStore, fmt.Errorf("%[1]s.location is a PEM file; set %[1]s.type=PEM", prefix)
	}
	return data, pkcs12Store, nil
}

// trustStore returns nil, which means the system's certificates, if none is set.
func (p properties) trustStore() (*x509.CertPool, error) {
	data, format, title, err := p.trusted()
	if format == noStore {
		return nil, err
	}
	var trusted []*x509.Certificate
	password := p.get("ssl.truststore.password")
	switch format {
	case pemStore:
		trusted, err = pemCertificates(data)
	case jksStore:
		trusted, err = jksCertificates(data, password)
	default:
		trusted, err = pkcs12Certificates(data, password)
	}
	if err == nil && len(trusted) == 0 {
		err = errors.New("it holds no certificate")
	}
	if err != nil {
		return nil, fmt.Errorf("opening the trust store (%s): %w", title, err)
	}
	return poolOf(trusted), nil
}

func pkcs12Certificates(data []byte, password string) ([]*x509.Certificate, error) {
	trusted, err := pkcs12.DecodeTrustStore(data, password)
	if err == nil {
		return trusted, nil
	}
	// One file often serves as both stores.
	if _, own, others, chainErr := pkcs12.DecodeChain(data, password); chainErr == nil {
		return append(others, own), nil
	}
	return nil, err
}

// identity is a private key and its certificate, followed by those of its issuers.
type identity struct {
	key   crypto.PrivateKey
	chain []*x509.Certificate
}

func (p properties) keyStore() ([]tls.Certificate, error) {
	data, format, title, err := p.own()
	if format == noStore {
		return nil, err
	}
	var identities []identity
	password, keyPassword := p.get("ssl.keystore.password"), p.get("ssl.key.password")
	switch format {
	case pemStore:
		identities, err = pemIdentities(data, keyPassword)
	case jksStore:
		identities, err = jksIdentities(data, password, cmp.Or(keyPassword, password))
	default:
		identities, err = pkcs12Identities(data, password)
	}
	if err == nil && len(identities) == 0 {
		err = errors.New("it holds no private key")
	}
	certificates := make([]tls.Certificate, len(identities))
	for i := 0; i < len(identities) && err == nil; i++ {
		certificates[i], err = identities[i].certificate()
	}
	if err != nil {
		return nil, fmt.Errorf("opening the key store (%s): %w", title, err)
	}
	return certificates, nil
}

func pkcs12Identities(data []byte, password string) ([]identity, error) {
	key, own, others, err := pkcs12.DecodeChain(data, password)
	if err != nil {
		return nil, err
	}
	return []identity{{key, append([]*x509.Certificate{own}, others...)}}, nil
}

func (id identity) certificate() (tls.Certificate, error) {
	if len(id.chain) == 0 {
		return tls.Certificate{}, errors.New("the private key comes without a certificate")
	}
	signer, signs := id.key.(crypto.Signer)
	public, compares := id.chain[0].PublicKey.(interface{ Equal(crypto.PublicKey) bool })
	if !signs || !compares || !public.Equal(signer.Public()) {
		return tls.Certificate{}, errors.New("the private key is not that of the first certificate")
	}
	certificate := tls.Certificate{PrivateKey: id.key, Leaf: id.chain[0]}
	for _, c := range id.chain {
		certificate.Certificate = append(certificate.Certificate, c.Raw)
	}
	return certificate, nil
}
