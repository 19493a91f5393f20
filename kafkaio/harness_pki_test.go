package kafkaio_test

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"time"

	"github.com/pavlo-v-chernykh/keystore-go/v4"
	"github.com/youmark/pkcs8"
	"software.sslmate.com/src/go-pkcs12"
)

const (
	storePassword = secret + "-store"
	keyPassword   = secret + "-key"
)

type party struct {
	cert *x509.Certificate
	key  *ecdsa.PrivateKey
}

// pki is an authority, a server that is valid for 127.0.0.1 alone, and a client, in every format under dir.
type pki struct {
	dir                string
	ca, server, client party
}

func issue(name string, issuer *party) party {
	p := party{key: must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))}
	p.cert = &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(24 * time.Hour),
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, BasicConstraintsValid: true, IsCA: issuer == nil,
	}
	if issuer == nil {
		issuer = &p
	}
	p.cert = must(x509.ParseCertificate(must(x509.CreateCertificate(rand.Reader, p.cert, issuer.cert, p.key.Public(), issuer.key))))
	return p
}

func pemOf(label string, der []byte) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: label, Bytes: der})
}

func (p party) certPEM() []byte { return pemOf("CERTIFICATE", p.cert.Raw) }
func (p party) keyDER() []byte  { return must(x509.MarshalPKCS8PrivateKey(p.key)) }
func (p party) keyPEM() []byte  { return pemOf("PRIVATE KEY", p.keyDER()) }

func jks(fill func(keystore.KeyStore) error) []byte {
	store, out := keystore.New(), new(bytes.Buffer)
	check(fill(store))
	check(store.Store(out, []byte(storePassword)))
	return out.Bytes()
}

func newPKI(dir string) *pki {
	p := &pki{dir: dir, ca: issue("ca", nil)}
	p.server, p.client = issue("server", &p.ca), issue("client", &p.ca)
	stranger := issue("stranger", nil)
	encrypted := pemOf("ENCRYPTED PRIVATE KEY", must(pkcs8.MarshalPrivateKey(p.client.key, []byte(keyPassword), nil)))
	for name, data := range map[string][]byte{
		"ca.crt": p.ca.certPEM(), "client.crt": p.client.certPEM(), "client.key": p.client.keyPEM(),
		"stranger.crt": stranger.certPEM(), "stranger.key": stranger.keyPEM(),
		"server.pem": append(p.server.keyPEM(), p.server.certPEM()...),
		"client.pem": append(encrypted, p.client.certPEM()...),
		"trust.p12":  must(pkcs12.Modern.EncodeTrustStore([]*x509.Certificate{p.ca.cert}, storePassword)),
		"client.p12": must(pkcs12.Modern.Encode(p.client.key, p.client.cert, []*x509.Certificate{p.ca.cert}, storePassword)),
		"trust.jks": jks(func(s keystore.KeyStore) error {
			return s.SetTrustedCertificateEntry("ca", keystore.TrustedCertificateEntry{Certificate: keystore.Certificate{Type: "X.509", Content: p.ca.cert.Raw}})
		}),
		"client.jks": jks(func(s keystore.KeyStore) error {
			chain := []keystore.Certificate{{Type: "X.509", Content: p.client.cert.Raw}}
			return s.SetPrivateKeyEntry("client", keystore.PrivateKeyEntry{PrivateKey: p.client.keyDER(), CertificateChain: chain}, []byte(keyPassword))
		}),
	} {
		check(os.WriteFile(p.path(name), data, 0o600))
	}
	return p
}

func (p *pki) path(name string) string { return filepath.Join(p.dir, name) }
