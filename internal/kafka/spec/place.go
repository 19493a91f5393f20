package spec

import "github.com/weirstream/weir/internal/wire"

// ParsePlace fills in where a record was read, from as little as the start of what Append wrote. It reports whether it was read from Kafka.
func (r *Record) ParsePlace(start []byte) bool {
	d := wire.NewReader(start)
	version := d.Byte()
	r.Topic, r.Partition, r.Offset = string(d.Bytes()), int32(d.Varint()), d.Varint()
	return d.Err() == nil && version == recordVersion && r.Topic != ""
}
