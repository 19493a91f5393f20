package spec

import "strings"

// Cluster says how to reach Kafka.
type Cluster struct {
	Servers []string
	// Properties are Kafka's own client settings, such as security.protocol. They may hold passwords.
	Properties map[string]string
}

// String leaves the properties out, whatever the verb.
func (c Cluster) String() string { return strings.Join(c.Servers, ",") }

// GoString is String.
func (c Cluster) GoString() string { return c.String() }
