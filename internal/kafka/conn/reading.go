package conn

import (
	"crypto/sha256"
	"crypto/tls"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/sasl"
)

// reading is what a cluster's files have said at one moment, checked and ready for use. It never changes.
type reading struct {
	properties
	// transport is nil without TLS, and login without SASL.
	transport *tls.Config
	login     sasl.Mechanism
}

func (p properties) open() (r *reading, err error) {
	if !slices.Contains(protocols, p.protocol()) {
		return nil, unsupported("security.protocol", p.get("security.protocol"), "PLAINTEXT, SSL, SASL_PLAINTEXT or SASL_SSL")
	}
	r = &reading{properties: p}
	if p.usesSASL() {
		if r.login, err = p.sasl(); err != nil {
			return nil, err
		}
	}
	if err := p.refuseUnknown(); err != nil {
		return nil, err
	}
	if p.usesTLS() {
		if r.transport, err = p.tls(); err != nil {
			return nil, err
		}
	}
	if name := p.get("compression.type"); name != "" {
		if _, ok := codecs[name]; !ok {
			return nil, unsupported("compression.type", name, "none, gzip, snappy, lz4 or zstd")
		}
	}
	return r, nil
}

// fingerprint changes whenever the settings or a store that they name do. To read those
// is cheap beside opening them, and times of change miss a quick rewrite.
func (p properties) fingerprint() digest {
	sum := sha256.New()
	fmt.Fprintf(sum, "%x", p.digest())
	for _, name := range storeLocations {
		if p.usesTLS() && p.get(name) != "" {
			data, _ := p.readLocation(name) // Opening the store reports it.
			fmt.Fprintf(sum, "%x", sha256.Sum256(data))
		}
	}
	return digest(sum.Sum(nil))
}
