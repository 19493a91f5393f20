package payments

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// The input topics' numbers of partitions. With four slots, some have no partition of a topic, and one has two.
const (
	CustomerPartitions = 3
	OrderPartitions    = 5
	PaymentPartitions  = 2
)

// The shop is open for an hour a day, so that a run of seconds has orders that are a day apart.
// Its clock counts only those hours, from the first opening.
const (
	workday = time.Hour
	// A batch has the records that are due within one step. With mostDelay that is under a minute.
	step      = 20 * time.Second
	mostDelay = 40 * time.Second

	casesPerStep = 6
)

var firstOpening = time.Date(2010, 12, 1, 8, 0, 0, 0, time.UTC)

func calendar(clock time.Duration) time.Time {
	return firstOpening.AddDate(0, 0, int(clock/workday)).Add(clock % workday)
}

// Shop makes the input in batches. If each is in Kafka before the next is written, the results do not depend on timing:
//
//   - No record is a minute behind any other that is written before or with it, in whatever topic and partition.
//     So none is late, even if its partition has counted as idle.
//   - A customer that has orders changes only in ChangeCustomers, and before the first of those.
//   - Duplicates that differ, or that fail, are in one partition.
type Shop struct {
	prefix string
	random *rand.Rand
	clock  time.Duration
	// due has the orders and payments that are planned, by the step in which they are written.
	due       map[int64][]*kgo.Record
	lastOrder int
	register
}

// NewShop returns a shop whose topics' names start with prefix. Its first batch must be ChangeCustomers.
func NewShop(prefix string, seed uint64) *Shop {
	return &Shop{prefix: prefix, random: rand.New(rand.NewPCG(seed, 3)), due: map[int64][]*kgo.Record{}}
}

// Now is an event time that no record has reached yet.
func (s *Shop) Now() time.Time { return calendar(s.clock) }

// Next returns the orders and payments of one step, and some rows that no order looks up.
func (s *Shop) Next() []*kgo.Record {
	for range casesPerStep {
		s.planCase(s.clock + s.secondsBelow(step))
	}
	now := int64(s.clock / step)
	batch := append(s.due[now], s.churn(rowsPerStep)...)
	delete(s.due, now)
	s.clock += step
	return batch
}

// Close returns the last batch, which takes every partition's watermark past all windows. What is planned is never written.
func (s *Shop) Close() (batch []*kgo.Record) {
	value := []byte(`{"time":"` + stamp(s.clock+workday) + `"}`)
	partitions := map[string]int32{"orders": OrderPartitions, "payments": PaymentPartitions}
	for _, topic := range slices.Sorted(maps.Keys(partitions)) {
		for p := range partitions[topic] {
			batch = append(batch, &kgo.Record{Topic: s.prefix + topic, Partition: p, Value: value})
		}
	}
	return batch
}

func stamp(clock time.Duration) string { return calendar(clock).Format(time.RFC3339) }

func (s *Shop) secondsBelow(d time.Duration) time.Duration {
	return time.Duration(s.random.Int64N(int64(d))).Truncate(time.Second)
}

// plan has a record written some time after its event time, but on the same day.
func (s *Shop) plan(topic string, partition int32, at time.Duration, value string) {
	r := &kgo.Record{Topic: s.prefix + topic, Partition: partition}
	if value != "" {
		r.Value = []byte(value)
	}
	// A key says nothing of the record, nor of its partition.
	if key := s.random.IntN(50); key > 10 {
		r.Key = []byte(strconv.Itoa(key))
	}
	written := min(at+s.secondsBelow(mostDelay), at.Truncate(workday)+workday-time.Second)
	s.due[int64(written/step)] = append(s.due[int64(written/step)], r)
}

func oneOf[T any](s *Shop, choices ...T) T { return choices[s.random.IntN(len(choices))] }
