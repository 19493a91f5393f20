package kafkaio

import (
	"errors"
	"fmt"
	"reflect"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/internal/compose"
	"github.com/weirstream/weir/internal/compose/dofn"
	"github.com/weirstream/weir/internal/kafka/spec"
)

var wholeRecord = weir.OriginFn(func(r Record) string { return string(r.Value) }).Encoded(spec.RecordCoder, Record.MarshalBinary)

func init() {
	spec.Origin, dofn.RecordType = wholeRecord, recordType
	dofn.DescribeRecord = func(record beam.T) dofn.TableRecord {
		r := record.(Record)
		return dofn.TableRecord{Key: r.Key, Offset: r.Offset, Tombstone: r.Value == nil}
	}
}

// Table returns a topic, which is usually compacted, as a table to look rows up in. A record gives its key
// the row that decode makes of it. A tombstone, which is a record with a null value, deletes the key without a
// call of decode, and so does a record for which that gives no output.
//
// decode runs as the step "Table(topic)". A record at which it fails, or that has a null key, is a [weir.Failure]
// with the record as its origin, and the key keeps the row that it had. The chains that look the table up have those failures.
//
// At every start of the job, the streams that look the table up wait until it has been read to the ends that
// its partitions have then, whatever the timestamps say. Later records apply as they come. A table holds
// no watermark, and does not keep a job running whose streams have ended. On other runners than Weir
// every read must have [StopAtEnd], and the elements wait in state until the input ends.
//
// Of the options, [EventTime] gives the times for [weir.Table.AsOfEventTime]; a record for which it has none,
// such as a tombstone, has its timestamp. [StopAtEnd] and [SkipDeleted] are as for [Read]. A table has no use for those about watermarks, and refuses a later start.
//
// Like Beam's own transforms, it panics if its arguments are invalid.
func Table[Row any](s beam.Scope, cluster Cluster, topic string, decode weir.Step[Record, Row], opts ...ReadOption) weir.Table[Row] {
	src, err := newSource(cluster, topic, opts)
	if err == nil && src.Start != spec.Earliest {
		err = errors.New("a table is read from its beginning; remove StartAt or StartAtLatest")
	}
	if err != nil {
		panic(fmt.Errorf("kafkaio.Table of topic %q: %w", topic, err))
	}
	src.Table = true
	return weir.Table[Row](compose.NewTable(compose.TableSource{
		Topic: topic, Decode: compose.Erased.Step(decode), Record: recordType, Row: reflect.TypeFor[Row](),
		Read: func() compose.Chain {
			records := expandRead(s.Scope("kafkaio.Table("+topic+")"), src)
			return compose.Erased.Chain(weir.Of[Record](s, records).WithOrigin(wholeRecord))
		},
	}))
}
