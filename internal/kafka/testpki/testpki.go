// Package testpki makes certificates for tests. It panics if the system gives no random numbers.
package testpki

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"slices"
	"time"
)

// Authority issues certificates that are valid for 127.0.0.1, for a day.
type Authority struct {
	// Cert is its own, in PEM.
	Cert []byte
	self *x509.Certificate
	key  *ecdsa.PrivateKey
}

// Pair is a certificate and its key, in PEM.
type Pair struct{ Cert, Key []byte }

// Both is the content of a file that has the two.
func (p Pair) Both() []byte { return slices.Concat(p.Key, p.Cert) }

// New returns an authority that no other trusts.
func New() *Authority {
	a := &Authority{self: template("authority " + rand.Text()), key: newKey()}
	a.self.IsCA = true
	a.Cert = a.sign(a.self, a.key)
	return a
}

// Issue returns a certificate with the common name.
func (a *Authority) Issue(name string) Pair {
	key := newKey()
	der, err := x509.MarshalPKCS8PrivateKey(key)
	check(err)
	return Pair{a.sign(template(name), key), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der})}
}

func (a *Authority) sign(c *x509.Certificate, key *ecdsa.PrivateKey) []byte {
	der, err := x509.CreateCertificate(rand.Reader, c, a.self, key.Public(), a.key)
	check(err)
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
}

func template(name string) *x509.Certificate {
	now := time.Now()
	return &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, IPAddresses: []net.IP{{127, 0, 0, 1}},
		NotBefore: now.Add(-time.Hour), NotAfter: now.AddDate(0, 0, 1), BasicConstraintsValid: true,
	}
}

func newKey() *ecdsa.PrivateKey {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	check(err)
	return key
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}
