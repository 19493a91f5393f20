package weirtest

import (
	"errors"
	"fmt"
	"time"
)

// Option changes what [NewDriver] does.
type Option struct{ apply func(*options) error }

type options struct {
	slots, partitions int
	partitionsOf      map[string]int
	start             time.Time
	// lead is how far past the clock a time may be, and still not count as ahead of it.
	lead time.Duration
}

// Slots sets the number of slots. The default is 2, so that elements cross between slots as they do in production.
func Slots(n int) Option {
	return Option{func(o *options) error {
		if n < 1 {
			return fmt.Errorf("Slots(%d) needs at least one slot", n)
		}
		o.slots = n
		return nil
	}}
}

// Partitions sets the number of partitions of the given topics, or with none, of all other topics.
//
// The default is 3, so that a test notices if the pipeline relies on one partition. As on
// Kafka, a partition with no record then holds the watermark until it is idle or the test moves it.
func Partitions(n int, topics ...string) Option {
	return Option{func(o *options) error {
		if n < 1 {
			return fmt.Errorf("Partitions(%d) needs at least one partition", n)
		}
		if len(topics) == 0 {
			o.partitions = n
		}
		for _, topic := range topics {
			o.partitionsOf[topic] = n
		}
		return nil
	}}
}

// ClockAt starts the clock at t, and has times judged by it as in production: an event time that is
// ahead of it is a stray (see kafkaio.MaxAhead), and a topic refuses a timestamp that is an hour ahead.
//
// By default the clock starts at 2000-01-01T00:00:00Z, and only times more than a century after it
// count as ahead. So a test may take its times from any real date, or from time.Now.
func ClockAt(t time.Time) Option {
	return Option{func(o *options) error {
		if t.UnixMilli() < 0 {
			return fmt.Errorf("ClockAt(%v) is before 1970, which no Kafka timestamp is", t)
		}
		o.start, o.lead = t, 0
		return nil
	}}
}

func collectOptions(opts []Option) (options, error) {
	start := time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)
	o := options{slots: 2, partitions: 3, partitionsOf: map[string]int{}, start: start, lead: start.AddDate(100, 0, 0).Sub(start)}
	for _, opt := range opts {
		if opt.apply == nil {
			return o, errors.New("an option is a zero value")
		}
		if err := opt.apply(&o); err != nil {
			return o, err
		}
	}
	return o, nil
}
