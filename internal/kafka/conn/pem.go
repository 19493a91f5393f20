package conn

import (
	"bytes"
	"crypto"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/youmark/pkcs8"
)

// A value that is continued over several lines of a properties file has no line
// breaks left, and encoding/pem needs them.
var pemBlock = regexp.MustCompile(`(?s)-----BEGIN ([A-Z0-9 ]+)-----(.*?)-----END [A-Z0-9 ]+-----`)

// eachPEM calls visit with the content of every block whose label ends in suffix.
func eachPEM(data []byte, suffix string, visit func(label string, der []byte) error) error {
	if bytes.LastIndex(data, []byte("-----BEGIN ")) > bytes.LastIndex(data, []byte("-----END ")) {
		return errors.New("it is cut short: its last block has no END line")
	}
	for _, m := range pemBlock.FindAllStringSubmatch(string(data), -1) {
		if !strings.HasSuffix(m[1], suffix) {
			continue
		}
		if strings.Contains(m[2], "Proc-Type:") {
			return errors.New("OpenSSL's traditional key encryption is not supported; convert the key with openssl pkcs8 -topk8")
		}
		der, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(m[2]), ""))
		if err == nil {
			err = visit(m[1], der)
		}
		if err != nil {
			return fmt.Errorf("its %s: %w", m[1], err)
		}
	}
	return nil
}

func pemCertificates(data []byte) (certificates []*x509.Certificate, err error) {
	err = eachPEM(data, "CERTIFICATE", func(_ string, der []byte) error {
		c, err := x509.ParseCertificate(der)
		certificates = append(certificates, c)
		return err
	})
	return certificates, err
}

func pemIdentities(data []byte, password string) (identities []identity, err error) {
	chain, err := pemCertificates(data)
	if err != nil {
		return nil, err
	}
	err = eachPEM(data, "PRIVATE KEY", func(label string, der []byte) error {
		key, err := parseKey(label, der, password)
		identities = append(identities, identity{key, chain})
		return err
	})
	return identities, err
}

func parseKey(label string, der []byte, password string) (crypto.PrivateKey, error) {
	switch label {
	case "RSA PRIVATE KEY":
		return x509.ParsePKCS1PrivateKey(der)
	case "EC PRIVATE KEY":
		return x509.ParseECPrivateKey(der)
	case "ENCRYPTED PRIVATE KEY":
		if password == "" {
			return nil, errors.New("ssl.key.password is not set")
		}
		return pkcs8.ParsePKCS8PrivateKey(der, []byte(password))
	}
	return x509.ParsePKCS8PrivateKey(der)
}
