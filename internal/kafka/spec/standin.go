package spec

import (
	"context"
	"time"
)

// DefaultMaxMessageBytes is Kafka's default for a topic's max.message.bytes.
const DefaultMaxMessageBytes = 1<<20 + 12

// DefaultRules are those of a topic with the default settings of Kafka 4.
func DefaultRules() Rules {
	rules := Rules{Known: true, Size: DefaultMaxMessageBytes}
	rules.BoundTimes(map[string]string{"message.timestamp.after.max.ms": "3600000"})
	return rules
}

// StandIn answers in place of every broker, under a test driver. It travels in the
// context, so that a step which asks about a topic dials nothing, whatever cluster it names.
type StandIn interface {
	// Rules are those of every topic.
	Rules() Rules
	// Partitions is the number that a topic has.
	Partitions(topic string) int
	// Present is the time with which the broker compares timestamps.
	Present() time.Time
}

type standInKey struct{}

// WithStandIn returns a context in which s answers for the brokers.
func WithStandIn(ctx context.Context, s StandIn) context.Context {
	return context.WithValue(ctx, standInKey{}, s)
}

// StandInOf returns nil if the brokers are real.
func StandInOf(ctx context.Context) StandIn {
	s, _ := ctx.Value(standInKey{}).(StandIn)
	return s
}

// BrokerClock returns the clock to give Rules.CheckTimestamp.
func BrokerClock(ctx context.Context) func() time.Time {
	if s := StandInOf(ctx); s != nil {
		return s.Present
	}
	return time.Now
}
