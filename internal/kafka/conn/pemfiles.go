package conn

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Where the trusted certificates and the client's own can come from: in Java's spelling, and in librdkafka's.
var (
	javaTrust, librdkafkaTrust = []string{"ssl.truststore.location", "ssl.truststore.certificates"}, []string{"ssl.ca.location", "ssl.ca.pem"}

	javaKeys       = []string{"ssl.keystore.location", "ssl.keystore.key", "ssl.keystore.certificate.chain"}
	librdkafkaKeys = []string{"ssl.key.location", "ssl.key.pem", "ssl.certificate.location", "ssl.certificate.pem"}

	trustSettings, keySettings = slices.Concat(javaTrust, librdkafkaTrust), slices.Concat(javaKeys, librdkafkaKeys)

	storeLocations = []string{"ssl.truststore.location", "ssl.keystore.location", "ssl.ca.location", "ssl.key.location", "ssl.certificate.location"}
)

// readLocation reads the file that a setting names. As in librdkafka, the certificates to trust may be a directory of files.
func (p properties) readLocation(name string) ([]byte, error) {
	path := p.get(name)
	if entries, err := os.ReadDir(path); err == nil && name == "ssl.ca.location" {
		return readCertificateDir(path, entries), nil
	}
	data, err := os.ReadFile(path)
	if pathErr := (*fs.PathError)(nil); errors.As(err, &pathErr) && strings.ContainsAny(path, "= ") {
		err = pathErr.Err // The next line of the file may have been joined to the path.
	}
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", name, err)
	}
	return data, nil
}

// readCertificateDir passes over what is no readable file of certificates, since to trust less is safe.
func readCertificateDir(dir string, entries []fs.DirEntry) (all []byte) {
	const largestBundle = 4 << 20
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && info.Size() <= largestBundle {
			data, _ := os.ReadFile(path)
			all = append(all, data...)
		}
	}
	return all
}

// pemSetting returns the PEM text that librdkafka takes from prefix.location or prefix.pem.
func (p properties) pemSetting(prefix string) (data []byte, err error) {
	name := p.firstSet(prefix+".location", prefix+".pem")
	switch {
	case name == "":
		return nil, nil
	case name == prefix+".pem":
		data = []byte(p.get(name))
	case p.get(prefix+".pem") != "":
		return nil, contradiction(name, prefix+".pem")
	default:
		if data, err = p.readLocation(name); err != nil {
			return nil, err
		}
	}
	if !bytes.Contains(data, []byte("-----BEGIN ")) {
		return nil, fmt.Errorf("what %s gives is not in PEM format", name)
	}
	return data, nil
}

// trusted returns the content of the trust store, in whichever spelling it is given, and what to call it.
func (p properties) trusted() (data []byte, format storeFormat, title string, err error) {
	name, javaName := p.firstSet(librdkafkaTrust...), p.firstSet(javaTrust...)
	switch {
	case name == "":
		data, format, err = p.store("ssl.truststore", "ssl.truststore.certificates")
		return data, format, "ssl.truststore.*", err
	case javaName != "" && p.get(javaName) != p.get(name):
		return nil, noStore, "", contradiction(name, javaName)
	case p.get(name) == "probe" && p.get("ssl.ca.pem") == "": // That is librdkafka's word for the system's certificates.
		return nil, noStore, "", nil
	}
	if data, err = p.pemSetting("ssl.ca"); err != nil {
		return nil, noStore, "", err
	}
	return data, pemStore, name, nil
}

// own is trusted for the client's key and its certificates.
func (p properties) own() (data []byte, format storeFormat, title string, err error) {
	name, javaName := p.firstSet(librdkafkaKeys...), p.firstSet(javaKeys...)
	switch {
	case name == "":
		data, format, err = p.store("ssl.keystore", "ssl.keystore.key", "ssl.keystore.certificate.chain")
		return data, format, "ssl.keystore.*", err
	case javaName != "" && p.get(javaName) != p.get(name):
		return nil, noStore, "", contradiction(name, javaName)
	}
	chain, chainErr := p.pemSetting("ssl.certificate")
	key, keyErr := p.pemSetting("ssl.key")
	if err := errors.Join(chainErr, keyErr); err != nil {
		return nil, noStore, "", err
	}
	if bytes.Equal(chain, key) { // One file has both.
		key = nil
	}
	return slices.Concat(chain, []byte("\n"), key), pemStore, "ssl.certificate.* and ssl.key.*", nil
}
