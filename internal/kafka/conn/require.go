package conn

import (
	"maps"
	"slices"
)

// RequireTLS adds TLS to the settings' security.protocol.
func RequireTLS(settings map[string]string) {
	upgrade(settings, map[string]string{"PLAINTEXT": "SSL", "SASL_PLAINTEXT": "SASL_SSL"})
}

// RequireSASL adds SASL to the settings' security.protocol, and sets their login.
func RequireSASL(settings map[string]string, mechanism, username, password string) {
	requireSASL(settings)
	settings["sasl.mechanism"], settings["sasl.jaas.config"] = mechanism, formatJAAS(mechanism, username, password)
}

// RequireCallback is RequireSASL for the tokens of the callback that was declared under a name.
func RequireCallback(settings map[string]string, name string) {
	requireSASL(settings)
	settings["sasl.mechanism"], settings[loginHandler] = OAuthBearer, name
}

func requireSASL(p properties) {
	upgrade(p, map[string]string{"PLAINTEXT": "SASL_PLAINTEXT", "SSL": "SASL_SSL"})
}

// upgrade leaves an unknown protocol as it is, for Options to refuse.
func upgrade(p properties, next map[string]string) {
	if protocol, ok := next[p.protocol()]; ok {
		p["security.protocol"] = protocol
	}
}

// over lays the settings that a program gives over those of a file. They add TLS or
// SASL and never take it away, and they replace a store or a login as a whole.
func (p properties) over(file properties) properties {
	merged := maps.Clone(file)
	for _, group := range [][]string{trustSettings, keySettings} {
		if p.firstSet(group...) != "" {
			maps.DeleteFunc(merged, func(name, _ string) bool { return slices.Contains(group, name) })
		}
	}
	if p.usesSASL() {
		for name := range file.under("sasl.") {
			delete(merged, name)
		}
	}
	maps.Copy(merged, p)
	merged["security.protocol"] = file.get("security.protocol")
	if p.usesTLS() {
		RequireTLS(merged)
	}
	if p.usesSASL() {
		requireSASL(merged)
	}
	return merged
}
