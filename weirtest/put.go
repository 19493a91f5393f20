package weirtest

import (
	"github.com/weirstream/weir/internal/kafka/spec"
	"github.com/weirstream/weir/kafkaio"
)

// Put is [Driver.PutRecords] for one record with a key and a value. An empty key stands for none.
func (d *Driver) Put(topic, key, value string) {
	d.t.Helper()
	record := kafkaio.Record{Value: []byte(value)}
	if key != "" {
		record.Key = []byte(key)
	}
	d.PutRecords(topic, record)
}

// PutRecords appends records to a topic that the pipeline reads. The pipeline processes
// them one at a time, in the order in which they were put, across all partitions and topics.
//
// A record with a key goes to the partition that the Java client would choose, and
// those with none go to each in turn. One with no Timestamp gets the time of the
// driver's clock. Topic, Partition and Offset are ignored, as they say where a record was read.
func (d *Driver) PutRecords(topic string, records ...kafkaio.Record) {
	d.t.Helper()
	d.checkPut(topic)
	for _, record := range records {
		if record.Topic == "" && record.Partition != 0 {
			d.t.Fatalf("weirtest: a record's Partition does not choose where it is put; use PutInPartition(%q, %d, ...)", topic, record.Partition)
		}
		r := d.produce(topic, record)
		if r.Key == nil {
			d.topics.inputs[topic]++
		}
		d.put(topic, r)
	}
}

// PutInPartition is [Driver.PutRecords] for one partition, whatever the records' keys.
func (d *Driver) PutInPartition(topic string, partition int, records ...kafkaio.Record) {
	d.t.Helper()
	d.checkPut(topic)
	if count := d.broker.Partitions(topic); partition < 0 || partition >= count {
		d.t.Fatalf("weirtest: topic %q has the partitions 0 to %d, and not %d; the option Partitions gives it more", topic, count-1, partition)
	}
	for _, record := range records {
		r := d.produce(topic, record)
		r.Partition = int32(partition)
		d.put(topic, r)
	}
}

func (d *Driver) checkPut(topic string) {
	d.t.Helper()
	if err := d.topics.checkInput(topic); err != nil {
		d.t.Fatalf("weirtest: cannot put a record: %v", err)
	}
	if d.ended {
		d.t.Fatalf("weirtest: cannot put a record on topic %q after EndInput; to close windows and go on, use AdvanceWatermark", topic)
	}
}

// produce returns a copy of a record as a producer would send it.
func (d *Driver) produce(topic string, record kafkaio.Record) (r spec.Record) {
	d.t.Helper()
	encoded, _ := record.MarshalBinary() // It never fails, and makes a copy.
	if err := r.Parse(encoded); err != nil {
		d.t.Fatalf("weirtest: cannot put a record on topic %q: %v", topic, err)
	}
	d.broker.complete(topic, spec.Lane(d.topics.inputs[topic]), &r)
	return r
}

func (d *Driver) put(topic string, r spec.Record) {
	d.slots.Put(topic, r)
	if d.started {
		d.run(d.slots.Drain)
	}
}
