package conn

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"
)

const (
	loginHandler  = "sasl.login.callback.handler.class"
	clientHandler = "sasl.client.callback.handler.class"
	mechanisms    = "PLAIN, SCRAM-SHA-256, SCRAM-SHA-512, OAUTHBEARER or AWS_MSK_IAM"
)

func (p properties) sasl() (sasl.Mechanism, error) {
	switch mechanism := p.get("sasl.mechanism"); mechanism {
	case "PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512":
		return p.password(mechanism)
	case OAuthBearer:
		return p.oauth()
	case awsMSKIAM:
		options, err := p.jaasOptions(mechanism, "IAMLoginModule")
		if err = cmp.Or(err, p.refuseHandler(loginHandler)); err != nil {
			return nil, err
		}
		return p.iam(mechanism, options)
	case "":
		return nil, fmt.Errorf("security.protocol=%s needs sasl.mechanism, since Kafka's default, sasl.mechanism=GSSAPI, is not supported; use %s", p.protocol(), mechanisms)
	default:
		return nil, unsupported("sasl.mechanism", mechanism, mechanisms)
	}
}

func (p properties) password(mechanism string) (sasl.Mechanism, error) {
	// Either module only hands over the credentials.
	options, err := p.jaasOptions(mechanism, "PlainLoginModule", "ScramLoginModule")
	user, userErr := agreed("sasl.username", p.get("sasl.username"), "the username of sasl.jaas.config", options["username"])
	password, passwordErr := agreed("sasl.password", p.get("sasl.password"), "the password of sasl.jaas.config", options["password"])
	switch err := cmp.Or(err, userErr, passwordErr, p.refuseHandler(loginHandler), p.refuseHandler(clientHandler)); {
	case err != nil:
		return nil, err
	case user != "" && password != "":
	case options != nil:
		return nil, errors.New("sasl.jaas.config needs both a username and a password")
	default:
		return nil, fmt.Errorf("security.protocol=%s needs sasl.jaas.config with a username and a password, or both sasl.username and sasl.password", p.protocol())
	}
	auth := scram.Auth{User: user, Pass: password, IsToken: strings.EqualFold(options["tokenauth"], "true")}
	switch mechanism {
	case "SCRAM-SHA-256":
		return auth.AsSha256Mechanism(), nil
	case "SCRAM-SHA-512":
		return auth.AsSha512Mechanism(), nil
	}
	return plain.Auth{User: user, Pass: password}.AsMechanism(), nil
}

func (p properties) refuseHandler(name string) error {
	if p.get(name) == "" {
		return nil
	}
	return fmt.Errorf("the client setting %s is not supported with this login; remove it", name)
}

// isClass goes by the end of a name, since shaded clients put a prefix before it.
func isClass(name string, endings ...string) bool {
	return slices.ContainsFunc(endings, func(ending string) bool { return strings.HasSuffix(name, "."+ending) })
}

var className = regexp.MustCompile(`^[\w.]+Module$`)

// jaasOptions returns the options of sasl.jaas.config, which must name one of the modules. They are nil if it is not set.
func (p properties) jaasOptions(mechanism string, modules ...string) (properties, error) {
	if p.get("sasl.jaas.config") == "" {
		return nil, nil
	}
	module, options, err := parseJAAS(p.get("sasl.jaas.config"))
	if err != nil {
		advice := fmt.Sprintf(`write it as: %s required name="value" ...;`, loginModule(mechanism))
		if raw := p["sasl.jaas.config"]; strings.TrimRight(raw, blanks) != raw {
			advice += " to go on in the next line, a backslash must have no space after it"
		}
		return nil, fmt.Errorf("sasl.jaas.config %w; %s", err, advice)
	}
	if !isClass(module, modules...) {
		if !className.MatchString(module) {
			module = "that it names"
		}
		return nil, fmt.Errorf("sasl.jaas.config: the login module %s is not supported for %s; use %s", module, mechanism, loginModule(mechanism))
	}
	return options, nil
}

func (p properties) refuseOptionsBut(known []string) error {
	for _, name := range slices.Sorted(maps.Keys(p)) {
		if slices.Contains(known, name) {
			continue
		}
		if !oneWord.MatchString(name) {
			name = "with an odd name"
		}
		return fmt.Errorf("sasl.jaas.config: the option %s is not supported; remove it", name)
	}
	return nil
}

func loginModule(mechanism string) string {
	switch mechanism {
	case "PLAIN":
		return "org.apache.kafka.common.security.plain.PlainLoginModule"
	case OAuthBearer:
		return "org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule"
	case awsMSKIAM:
		return "software.amazon.msk.auth.iam.IAMLoginModule"
	}
	return "org.apache.kafka.common.security.scram.ScramLoginModule"
}
