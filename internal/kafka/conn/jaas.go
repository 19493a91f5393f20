package conn

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// formatJAAS returns the sasl.jaas.config that logs in with the given credentials.
func formatJAAS(mechanism, username, password string) string {
	quote := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "\r", `\r`).Replace
	return fmt.Sprintf(`%s required username="%s" password="%s";`, loginModule(mechanism), quote(username), quote(password))
}

// Kafka reads the setting with java.io.StreamTokenizer, whose comments, quotes and escapes these are.
var (
	jaasToken  = regexp.MustCompile(`^(?:\s+|//.*|(?s:/\*.*?\*/)|([=;])|"((?:[^"\\\n]|\\.)*)"|'((?:[^'\\\n]|\\.)*)'|([^\s=;"'/]+))`)
	jaasEscape = regexp.MustCompile(`\\(?:[0-3][0-7]{2}|[0-7]{1,2}|.)`)
)

// jaasTokens returns the words and strings of s, and its shape: a w for each of them, among the punctuation.
func jaasTokens(s string) (words []string, shape string, err error) {
	for s != "" {
		m := jaasToken.FindStringSubmatch(s)
		switch {
		case m == nil:
			return nil, "", errors.New("has an unclosed quote or comment, or a slash outside quotes")
		case m[1] != "":
			shape += m[1]
		case m[4] != "":
			words, shape = append(words, m[4]), shape+"w"
		case s[0] == '"' || s[0] == '\'':
			words, shape = append(words, jaasEscape.ReplaceAllStringFunc(m[2]+m[3], unescapeJAAS)), shape+"w"
		}
		s = s[len(m[0]):]
	}
	return words, shape, nil
}

func unescapeJAAS(escape string) string {
	if code, err := strconv.ParseUint(escape[1:], 8, 8); err == nil {
		return string(rune(code))
	}
	if n := strings.Index("abfnrtv", escape[1:]); n >= 0 {
		return "\a\b\f\n\r\t\v"[n : n+1]
	}
	return escape[1:]
}

var jaasShape = regexp.MustCompile(`^ww(w=w)*;$`)

func parseJAAS(s string) (module string, options map[string]string, err error) {
	words, shape, err := jaasTokens(s)
	switch {
	case err != nil:
		return "", nil, err
	case !strings.HasSuffix(shape, ";"):
		return "", nil, errors.New("does not end with a semicolon")
	case !jaasShape.MatchString(shape):
		return "", nil, errors.New("is not one login module, a flag and name=value options")
	case !slices.Contains([]string{"required", "requisite", "sufficient", "optional"}, strings.ToLower(words[1])):
		return "", nil, errors.New("has no valid flag after the login module")
	}
	options = map[string]string{}
	for pair := range slices.Chunk(words[2:], 2) {
		options[pair[0]] = pair[1]
	}
	return words[0], options, nil
}
