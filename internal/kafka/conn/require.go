package conn

// RequireTLS adds TLS to the settings' security.protocol.
func RequireTLS(settings map[string]string) {
	upgrade(settings, map[string]string{"PLAINTEXT": "SSL", "SASL_PLAINTEXT": "SASL_SSL"})
}

// RequireSASL adds SASL to the settings' security.protocol, and replaces their login.
func RequireSASL(settings map[string]string, mechanism, username, password string) {
	upgrade(settings, map[string]string{"PLAINTEXT": "SASL_PLAINTEXT", "SSL": "SASL_SSL"})
	settings["sasl.mechanism"], settings["sasl.jaas.config"] = mechanism, formatJAAS(mechanism, username, password)
}

// upgrade leaves an unknown protocol as it is, for Options to refuse.
func upgrade(p properties, next map[string]string) {
	if protocol, ok := next[p.protocol()]; ok {
		p["security.protocol"] = protocol
	}
}
