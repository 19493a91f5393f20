package conn

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// Only librdkafka has these settings, and the programs that read its files take them as they stand, with no escapes.
var (
	verbatimLogin = []string{"sasl.username", "sasl.password", "sasl.oauthbearer.client.id", "sasl.oauthbearer.client.secret"}
	verbatimPaths = []string{"ssl.ca.location", "ssl.certificate.location", "ssl.key.location", "https.ca.location"}
)

// meantEscape is one that java.util.Properties.store writes into such a value.
var meantEscape = regexp.MustCompile(`\\[\\u=:#! ]`)

// fromLibrdkafka returns the raw value of a setting in Java's syntax. That syntax would drop a lone backslash,
// and take UTF-8 for ISO 8859-1, and all that its owner would learn is that the password is wrong.
func fromLibrdkafka(name, raw string, continued bool) (string, error) {
	login := slices.Contains(verbatimLogin, name)
	switch {
	case !login && !slices.Contains(verbatimPaths, name):
		return raw, nil
	case login && continued, strings.Contains(meantEscape.ReplaceAllString(raw, ""), `\`):
		return "", fmt.Errorf(`%s has a backslash, which would be lost; write it as \\`, name)
	case !utf8.ValidString(raw):
		return raw, nil
	}
	var escaped []byte
	for _, unit := range utf16.Encode([]rune(raw)) {
		if unit < utf8.RuneSelf {
			escaped = append(escaped, byte(unit))
		} else {
			escaped = fmt.Appendf(escaped, `\u%04x`, unit)
		}
	}
	return string(escaped), nil
}
