package weirtest

import (
	"github.com/weirstream/weir"
	"github.com/weirstream/weir/internal/kafka/spec"
	"github.com/weirstream/weir/internal/letters/failures"
	"github.com/weirstream/weir/internal/letters/format"
	"github.com/weirstream/weir/kafkaio"
)

// Read returns the records that the pipeline has written to a topic since the test last read it, in the order
// of writing. Each has its partition, offset and timestamp. Records that the test has put there are left out.
func (d *Driver) Read(topic string) []kafkaio.Record {
	d.t.Helper()
	var records []kafkaio.Record
	for _, r := range d.unread(topic) {
		var record kafkaio.Record // A copy, since the pipeline may yet read the original.
		if err := record.UnmarshalBinary(r.Append(nil)); err != nil {
			d.t.Fatalf("weirtest: reading topic %q: %v", topic, err)
		}
		records = append(records, record)
	}
	return records
}

// DeadLetters is [Driver.Read] for a topic of dlq.Write. It returns the failures as dlq.Read
// would: masked, and cut to the topic's size. It fails the test at a record that is no dead letter.
func (d *Driver) DeadLetters(topic string) []weir.Failure {
	d.t.Helper()
	var all []weir.Failure
	for _, r := range d.unread(topic) {
		letter, err := format.Parse(&r)
		if err != nil {
			d.t.Fatalf("weirtest: topic %q, partition %d, offset %d: %v; use Read for a topic that dlq.Write does not write", topic, r.Partition, r.Offset, err)
		}
		all = append(all, weir.Failure(failures.FromLetter(letter)))
	}
	return all
}

func (d *Driver) unread(topic string) []spec.Record {
	d.t.Helper()
	if err := d.topics.checkOutput(topic); err != nil {
		d.t.Fatalf("weirtest: cannot read: %v", err)
	}
	d.catchUp()
	records := d.slots.Written(topic)[d.topics.outputs[topic]:]
	d.topics.outputs[topic] += len(records)
	return records
}
