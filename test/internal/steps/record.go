package steps

import (
	"fmt"
	"strconv"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/weirstream/weir/kafkaio"
)

func init() { Declare(RecordValue, RecordTime, CountOne, SumRecord) }

// RecordValue reads a value as text.
func RecordValue(r kafkaio.Record) string { return string(r.Value) }

// RecordTime reads a value as seconds.
func RecordTime(r kafkaio.Record) (time.Time, bool) {
	n, err := strconv.Atoi(string(r.Value))
	return time.Unix(int64(n), 0), err == nil
}

// CountOne gives each record the count 1, under one key.
func CountOne(kafkaio.Record) (string, int) { return "records", 1 }

// SumRecord writes a window's count as "3 before 10", where 10 is the window's end.
func SumRecord(w beam.Window, _ string, n int) kafkaio.Record {
	return kafkaio.Record{Value: fmt.Appendf(nil, "%d before %s", n, Seconds(w.MaxTimestamp()+1))}
}
