package conn

import (
	"math"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/kafka/spec"
)

func TestKeysAreHashedAsInJava(t *testing.T) {
	// What org.apache.kafka.common.utils.Utils.murmur2 returns.
	for key, hash := range map[string]int{"": 275646681, "21": -973932308, "foobar": -790332482, "abc": 479470107} {
		for _, partitions := range []int{1, 7, 1000} {
			if got, want := Partition([]byte(key), partitions), hash&math.MaxInt32%partitions; got != want {
				t.Errorf("Partition(%q, %d) = %d, want %d", key, partitions, got, want)
			}
		}
	}
}

func TestAMissingTimestampStaysMissing(t *testing.T) {
	r := spec.Record{Headers: []spec.Header{{Key: "of the last record"}}}
	FromKgo(&kgo.Record{Timestamp: time.UnixMilli(-1)}, &r)
	if r.Timestamp != spec.NoTimestamp || r.Headers != nil || !ToKgo(&r, "t").Timestamp.IsZero() {
		t.Errorf("got %+v", r)
	}
}
