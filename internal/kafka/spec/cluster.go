package spec

import (
	"log/slog"
	"strings"
)

// Cluster says how to reach Kafka.
type Cluster struct {
	Servers []string
	// File is the path of a client.properties file, or empty. Every new connection uses what it has then.
	File string
	// Properties are Kafka's own client settings, such as security.protocol. They go over those of File, and may hold passwords.
	Properties map[string]string
	// Log gets the warnings about files and logins. It may be nil.
	Log *slog.Logger `json:"-"`
}

// String leaves the properties out, whatever the verb.
func (c Cluster) String() string { return strings.Join(c.Servers, ",") }

// GoString is String.
func (c Cluster) GoString() string { return c.String() }
