package conn

import (
	"cmp"
	"fmt"
	"maps"
)

// synonyms are librdkafka's names for what Kafka's Java client has under another.
var synonyms = []struct{ librdkafka, java string }{
	{"metadata.broker.list", "bootstrap.servers"},
	{"compression.codec", "compression.type"},
	{"sasl.mechanisms", "sasl.mechanism"},
	{"sasl.oauthbearer.client.id", oauthClientID},
	{"sasl.oauthbearer.client.secret", oauthClientSecret},
}

// respelled returns the settings with Java's name for each synonym.
func (p properties) respelled() (properties, error) {
	out := maps.Clone(p)
	for _, s := range synonyms {
		value, err := agreed(s.librdkafka, p.get(s.librdkafka), s.java, p.get(s.java))
		if err != nil {
			return nil, err
		}
		delete(out, s.librdkafka)
		if value != "" {
			out[s.java] = value
		}
	}
	return out, nil
}

// agreed returns the value of a setting that can be given in two places.
func agreed(name, value, otherName, otherValue string) (string, error) {
	if value != "" && otherValue != "" && value != otherValue {
		return "", contradiction(name, otherName)
	}
	return cmp.Or(value, otherValue), nil
}

func contradiction(name, otherName string) error {
	return fmt.Errorf("%s and %s contradict each other; keep one", name, otherName)
}
