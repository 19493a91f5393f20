package wire

import (
	"testing"

	"github.com/weirstream/weir/internal/model/metric"
)

func TestAStringSetsKeyEndsInItsMember(t *testing.T) {
	key, stored := metric.Key{Kind: metric.StringSet, Step: "s", Namespace: "ns", Name: "n", Member: "tea"}, "\x04\x01s\x02ns\x01n\x03tea"
	if got := string(AppendMetricKey(nil, key)); got != stored {
		t.Errorf("the key is stored as %q, want %q", got, stored)
	}
	if r := NewReader([]byte(stored)); r.MetricKey() != key || r.More() {
		t.Error("the stored key does not read back")
	}
}
