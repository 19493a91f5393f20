// Package format is the format of a dead letter in a Kafka topic. It has no
// Beam and no Kafka client.
//
// [Parse] reads the letters of Weir, Kafka Streams, Kafka Connect and Spring Kafka, and gives
// [ErrNotLetter] for any other record. [Letter.Record] writes Weir's.
// [Letter.Replay] gives the record to send back, or says why there is none.
//
// A letter has two sets of coordinates. [Letter.Coordinates] are those of the
// record that failed this time: the failures of one record share them, so they
// are the key of a ledger of replays. A replayed record that fails again has new
// ones, the same [Letter.First], and one more in [Letter.Replays].
//
// A letter's text may hold any bytes. Escape it before it reaches a terminal.
package format

import (
	"fmt"
	"time"

	"github.com/weirstream/weir/internal/kafka/spec"
)

// Format names the system that wrote a letter.
type Format string

// The formats that [Parse] reads.
const (
	Weir    Format = "weir"
	Streams Format = "kafka-streams"
	Connect Format = "kafka-connect"
	Spring  Format = "spring-kafka"
)

// Letter is one failure of one element.
type Letter struct {
	Format Format
	// Step is the step's name. Kafka Connect gives its stage, Spring Kafka its consumer group, and Kafka Streams nothing.
	Step                           string
	ErrorType, Message, StackTrace string
	// Input is the step's input as text. It is empty if it was withheld, and in the other formats.
	Input string
	// Origin is the origin as text. With a Source it is that record's value.
	Origin string
	// HasOrigin tells an empty origin from one that was not tracked.
	HasOrigin bool
	// Time is when the step failed. The other formats have only their record's
	// timestamp, which for all but Spring Kafka is the origin's.
	Time time.Time
	// Attempts is how often a step with retries was called for the element.
	Attempts int64
	// EncodedInput and EncodedOrigin are the whole elements, if the user asked for them.
	EncodedInput, EncodedOrigin Encoded

	// Source is the origin without the diagnosis, or nil if the origin is not a Kafka record.
	Source *spec.Record
	// Omitted says that the key, value and headers of Source were left out: by Weir to
	// fit the topic, or by Kafka Streams after it had sent an output. To replay such a
	// letter, fetch the record at its coordinates and give it to [Letter.WithSource].
	Omitted bool

	// Replays is how often the origin had been replayed when it failed.
	Replays int
	// First is where the origin was before any replay. It is zero without a Source.
	First Coordinates
}

// Encoded is an element's bytes. An element that was not encoded has no Coder.
type Encoded struct {
	Coder string
	Bytes []byte
}

// Coordinates locate a record.
type Coordinates struct {
	Topic     string
	Partition int32
	Offset    int64
}

// String gives topic/partition@offset.
func (c Coordinates) String() string { return fmt.Sprintf("%s/%d@%d", c.Topic, c.Partition, c.Offset) }

// Coordinates are those of the Source, or zero without one.
func (l Letter) Coordinates() Coordinates {
	if l.Source == nil {
		return Coordinates{}
	}
	return Coordinates{l.Source.Topic, l.Source.Partition, l.Source.Offset}
}
