package conn

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// staying has groups of settings of which one must remain, since without any a default would quietly take
// their place: the system's certificates, no certificate of the client's, or the machine's AWS identity.
var staying = [][]string{
	{"bootstrap.servers"}, trustSettings, keySettings, {"https.ca.location", "https.ca.pem"}, {"sasl.jaas.config", "sasl.password"},
}

// mayFollow refuses settings that the open clients cannot take, or that are less safe than the last.
// The start of a file that is being written is often valid by itself, even if it ends inside a value.
func (p properties) mayFollow(last properties) error {
	if change := p.unsafeChange(last); change != "" {
		return fmt.Errorf("%s; if that is meant, restart the program", change)
	}
	return nil
}

func (p properties) unsafeChange(last properties) string {
	lowest, _, err := p.tlsVersions()
	lastLowest, _, _ := last.tlsVersions()
	switch {
	case p.protocol() != last.protocol():
		return "security.protocol is no longer " + last.protocol()
	case p.usesSASL() && p.get("sasl.mechanism") != last.get("sasl.mechanism"):
		return "sasl.mechanism is no longer " + last.get("sasl.mechanism")
	case last.checksHostName() && !p.checksHostName():
		return identification + " is no longer https"
	case err == nil && lowest < lastLowest:
		return "ssl.enabled.protocols now allows an older TLS"
	}
	for _, group := range staying {
		if name := last.firstSet(group...); name != "" && p.firstSet(group...) == "" {
			return name + " is gone"
		}
	}
	// The start of a URL may name another host, which would be sent the secret.
	if isStartOf(p.get(oauthEndpoint), last.get(oauthEndpoint)) {
		return oauthEndpoint + " seems cut short"
	}
	for _, name := range []string{"ssl.ca.location", "https.ca.location"} {
		if info, err := os.Stat(p.get(name)); err == nil && info.IsDir() && isStartOf(filepath.Clean(p.get(name)), filepath.Clean(last.get(name))) {
			return name + " seems cut short, and would trust a whole directory"
		}
	}
	return ""
}

func isStartOf(start, whole string) bool { return start != whole && strings.HasPrefix(whole, start) }
