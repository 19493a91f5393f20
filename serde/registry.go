package serde

import (
	"fmt"
	"log/slog"
	"maps"

	"github.com/weirstream/weir/internal/schemas/settings"
)

// Registry says how to reach a Schema Registry, and how to write with it. The zero value is for formats that need none.
//
// Printing or logging it shows no password. But one in URL, or given to [Registry.With], must reach the
// workers, so it is part of the pipeline that other runners than Weir are sent. One in ClientConfig is not.
type Registry struct {
	// URL is the registry's, or those of several of its servers with commas between them. It overrides schema.registry.url.
	URL string
	// ClientConfig is the path of a properties file with the settings of Confluent's serializers. It may have
	// Kafka's too. It must exist both where the pipeline is built and on every worker.
	ClientConfig string

	// Some verbs of fmt bypass every method, but none can look inside a function.
	given func() map[string][]byte
}

// With returns the registry with a setting under Confluent's name for it, which overrides the file's:
//
//	registry.With("basic.auth.user.info", key+":"+secret).With("auto.register.schemas", "false")
//
// A step refuses a name or a value that is not supported, when the pipeline is built.
func (r Registry) With(name, value string) Registry {
	given := r.settings()
	given[settings.FullName(name)] = []byte(value)
	r.given = func() map[string][]byte { return given }
	return r
}

func (r Registry) settings() map[string][]byte {
	given := map[string][]byte{}
	if r.given != nil {
		maps.Copy(given, r.given())
	}
	return given
}

func (r Registry) source() settings.Source {
	if r.URL != "" {
		r = r.With("schema.registry.url", r.URL)
	}
	return settings.Source{File: r.ClientConfig, Given: r.settings()}
}

// String names the servers, or else the file that does.
func (r Registry) String() string {
	if r.URL == "" {
		return r.ClientConfig
	}
	return settings.Hosts(r.URL)
}

// Format prints String for every verb, so that none shows the URL's login.
func (r Registry) Format(f fmt.State, _ rune) { fmt.Fprint(f, r.String()) }

// LogValue is String, so that a JSON log does not hold the URL's login.
func (r Registry) LogValue() slog.Value { return slog.StringValue(r.String()) }
