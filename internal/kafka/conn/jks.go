package conn

import (
	"bytes"
	"crypto/x509"
	"errors"
	"fmt"
	"strings"

	"github.com/pavlo-v-chernykh/keystore-go/v4"
)

const jksMagic = "\xfe\xed\xfe\xed"

// loadJKS, like Java, checks the file's digest only if it is given a password.
func loadJKS(data []byte, password string) (keystore.KeyStore, error) {
	store := keystore.New(keystore.WithOrderedAliases(), keystore.WithCaseExactAliases())
	err := store.Load(bytes.NewReader(data), []byte(password))
	if err != nil && strings.Contains(err.Error(), "invalid digest") {
		if password == "" {
			return store, nil
		}
		return store, errors.New("the password is incorrect, or the file is damaged")
	}
	return store, err
}

func parseJKSChain(chain ...keystore.Certificate) ([]*x509.Certificate, error) {
	var der []byte
	for _, c := range chain {
		der = append(der, c.Content...)
	}
	return x509.ParseCertificates(der)
}

// jksCertificates returns what Java trusts: the trusted entries, and each key's own certificate.
func jksCertificates(data []byte, password string) ([]*x509.Certificate, error) {
	store, err := loadJKS(data, password)
	if err != nil {
		return nil, err
	}
	var trusted []keystore.Certificate
	for _, alias := range store.Aliases() {
		if entry, err := store.GetTrustedCertificateEntry(alias); err == nil {
			trusted = append(trusted, entry.Certificate)
		} else if chain, err := store.GetPrivateKeyEntryCertificateChain(alias); err == nil && len(chain) > 0 {
			trusted = append(trusted, chain[0])
		}
	}
	return parseJKSChain(trusted...)
}

func jksIdentities(data []byte, password, keyPassword string) ([]identity, error) {
	store, err := loadJKS(data, password)
	if err != nil {
		return nil, err
	}
	var identities []identity
	for _, alias := range store.Aliases() {
		if !store.IsPrivateKeyEntry(alias) {
			continue
		}
		entry, err := store.GetPrivateKeyEntry(alias, []byte(keyPassword))
		if err != nil {
			return nil, fmt.Errorf("key %q: check ssl.key.password: %w", alias, err)
		}
		key, keyErr := x509.ParsePKCS8PrivateKey(entry.PrivateKey)
		chain, chainErr := parseJKSChain(entry.CertificateChain...)
		if err := errors.Join(keyErr, chainErr); err != nil {
			return nil, fmt.Errorf("key %q: %w", alias, err)
		}
		identities = append(identities, identity{key, chain})
	}
	return identities, nil
}
