package conn

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"
)

var className = regexp.MustCompile(`^[\w.]+Module$`)

func (p properties) sasl() (sasl.Mechanism, error) {
	mechanism := cmp.Or(p.get("sasl.mechanism"), "GSSAPI") // Kafka's default.
	if mechanism != "PLAIN" && mechanism != "SCRAM-SHA-256" && mechanism != "SCRAM-SHA-512" {
		return nil, unsupported("sasl.mechanism", mechanism, "PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512")
	}
	if p.get("sasl.jaas.config") == "" {
		return nil, fmt.Errorf("security.protocol=%s needs sasl.jaas.config, with a username and a password", p.protocol())
	}
	module, options, err := parseJAAS(p.get("sasl.jaas.config"))
	if err != nil {
		return nil, fmt.Errorf(`sasl.jaas.config %w; write it as: %s required username="..." password="...";`, err, loginModule(mechanism))
	}
	// Either module only hands over the credentials. Shaded clients put a prefix before its name.
	if !strings.HasSuffix(module, ".PlainLoginModule") && !strings.HasSuffix(module, ".ScramLoginModule") {
		if !className.MatchString(module) {
			module = "that it names"
		}
		return nil, fmt.Errorf("sasl.jaas.config: the login module %s is not supported; use %s", module, loginModule(mechanism))
	}
	user, password := options["username"], options["password"]
	if user == "" || password == "" {
		return nil, errors.New("sasl.jaas.config needs both a username and a password")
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

func loginModule(mechanism string) string {
	if mechanism == "PLAIN" {
		return "org.apache.kafka.common.security.plain.PlainLoginModule"
	}
	return "org.apache.kafka.common.security.scram.ScramLoginModule"
}
