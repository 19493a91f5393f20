package settings

import (
	"cmp"
	"errors"
)

// Writing says which schema an encoder writes with, and how it says so.
type Writing struct {
	// Register has the program's own schema registered. Without it, Latest and ID, that is looked up.
	Register, Normalize bool
	// Latest is for the subject's latest schema, and an ID above zero for that schema.
	Latest bool
	ID     int

	Key, Value Naming
}

// Naming is the part of [Writing] that keys and values have each for themselves.
type Naming struct {
	Strategy Strategy
	// InHeader puts the schema's GUID in a header, and nothing before the payload.
	InHeader bool
}

// Strategy is the rule that names the subject under which a registry has a schema.
type Strategy string

// Confluent's three strategies.
const (
	TopicName       Strategy = "TopicNameStrategy"
	RecordName      Strategy = "RecordNameStrategy"
	TopicRecordName Strategy = "TopicRecordNameStrategy"
)

// Subject takes "key" or "value" as the part, and the full name of the schema's type.
func (s Strategy) Subject(topic, part, record string) string {
	switch s {
	case RecordName:
		return record
	case TopicRecordName:
		return topic + "-" + record
	}
	return topic + "-" + part
}

func parseWriting(p *properties) Writing {
	w := Writing{Normalize: p.flag("normalize.schemas", false), Latest: p.flag("use.latest.version", false), ID: p.number("use.schema.id", 0)}
	chosen := w.Latest || w.ID > 0
	if w.Register = p.flag("auto.register.schemas", !chosen); w.Register && chosen || w.Latest && w.ID > 0 {
		p.refuse(errors.New("auto.register.schemas=true, use.latest.version=true and use.schema.id each choose the schema; keep one"))
	}
	w.Key, w.Value = parseNaming(p, "key"), parseNaming(p, "value")
	return w
}

func parseNaming(p *properties, part string) Naming {
	const inHeader = "HeaderSchemaIdSerializer"
	p.choice(part+".schema.id.deserializer", "DualSchemaIdDeserializer") // It is the only way of reading.
	strategy := p.choice(part+".subject.name.strategy", string(TopicName), string(RecordName), string(TopicRecordName))
	return Naming{
		Strategy: cmp.Or(Strategy(strategy), TopicName),
		InHeader: p.choice(part+".schema.id.serializer", "PrefixSchemaIdSerializer", inHeader) == inHeader,
	}
}
