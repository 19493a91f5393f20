package conn

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// properties are client settings, by Kafka's names.
type properties map[string]string

// get trims the value, as Kafka does.
func (p properties) get(name string) string { return strings.TrimSpace(p[name]) }

func (p properties) list(name string) []string {
	var items []string
	for item := range strings.SplitSeq(p[name], ",") {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}

// firstSet returns the first of the names that has a value, or nothing.
func (p properties) firstSet(names ...string) string {
	for _, name := range names {
		if p.get(name) != "" {
			return name
		}
	}
	return ""
}

// under returns the settings whose names have one of the prefixes.
func (p properties) under(prefixes ...string) properties {
	found := properties{}
	for name, value := range p {
		if slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) }) {
			found[name] = value
		}
	}
	return found
}

// digest stands for some settings, without their passwords.
type digest [sha256.Size]byte

func (p properties) digest() digest { return sha256.Sum256(fmt.Appendf(nil, "%q", p)) }

func (p properties) protocol() string {
	if protocol := p.get("security.protocol"); protocol != "" {
		return strings.ToUpper(protocol)
	}
	return "PLAINTEXT"
}

func (p properties) usesTLS() bool  { return strings.HasSuffix(p.protocol(), "SSL") }
func (p properties) usesSASL() bool { return strings.HasPrefix(p.protocol(), "SASL_") }

var (
	protocols       = []string{"PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"}
	oneWord         = regexp.MustCompile(`^[\w.\-]{1,100}$`)
	securitySetting = regexp.MustCompile(`^(ssl\.|sasl\.|security\.|config\.providers)[a-z0-9.]*$`)
)

func unsupported(name, value, supported string) error {
	if !oneWord.MatchString(value) {
		return fmt.Errorf("the value of %s is not supported; use %s", name, supported)
	}
	return fmt.Errorf("%s=%s is not supported; use %s", name, value, supported)
}

// tlsSettings are those that tls applies.
var tlsSettings = slices.Concat(trustSettings, keySettings, []string{
	"ssl.protocol", "ssl.enabled.protocols", "ssl.endpoint.identification.algorithm", "ssl.key.password",
	"ssl.keystore.type", "ssl.keystore.password", "ssl.truststore.type", "ssl.truststore.password",
})

// understood has the security settings that are applied, or that change nothing about safety. Any
// other is refused, since ignoring it could leave a connection weaker than its owner believes.
var understood = slices.Concat(tlsSettings, oauthSettings, oauthTuning, []string{
	"security.protocol", "sasl.mechanism", "sasl.jaas.config", "sasl.username", "sasl.password", loginHandler, clientHandler,
})

func (p properties) refuseUnknown() error {
	for _, name := range slices.Sorted(maps.Keys(p)) {
		if securitySetting.MatchString(name) && !slices.Contains(understood, name) && p.get(name) != "" {
			return fmt.Errorf("the client setting %s is not supported; remove it", name)
		}
	}
	return nil
}
