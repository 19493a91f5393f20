package wire

import (
	"encoding/binary"

	"github.com/weirstream/weir/internal/model/metric"
)

// MetricKey is the key of a metric's total in one slot.
type MetricKey metric.Key

// Append appends the key.
func (k MetricKey) Append(dst []byte) []byte { return k.appendNames(append(dst, byte(SpaceMetric))) }

func (k MetricKey) appendNames(dst []byte) []byte {
	dst = AppendBytes(AppendBytes(AppendBytes(append(dst, byte(k.Kind)), k.Step), k.Namespace), k.Name)
	if k.Kind == metric.StringSet {
		dst = AppendBytes(dst, k.Member)
	}
	return dst
}

func (r *Reader) metricKey() metric.Key {
	k := metric.Key{Kind: metric.Kind(r.Byte()), Step: string(r.Bytes()), Namespace: string(r.Bytes()), Name: string(r.Bytes())}
	if k.Kind == metric.StringSet {
		k.Member = string(r.Bytes())
	}
	return k
}

// ParseMetricKey reads a MetricKey.
func ParseMetricKey(key []byte) (MetricKey, error) {
	r := NewReader(key)
	r.space(SpaceMetric)
	k := MetricKey(r.metricKey())
	return k, r.damage("metrics")
}

// MetricValue is a metric's total.
type MetricValue metric.Value

// Append appends the value.
func (v MetricValue) Append(dst []byte) []byte {
	for _, n := range [...]int64{v.Count, v.Sum, v.Min, v.Max, v.At} {
		dst = binary.AppendVarint(dst, n)
	}
	return dst
}

func (r *Reader) metricValue() metric.Value {
	return metric.Value{Count: r.Varint(), Sum: r.Varint(), Min: r.Varint(), Max: r.Varint(), At: r.Varint()}
}

// ParseMetricValue reads a MetricValue.
func ParseMetricValue(value []byte) (MetricValue, error) {
	r := NewReader(value)
	v := MetricValue(r.metricValue())
	return v, r.damage("metrics")
}

// Metrics is all those of a slot that has finished: the data of its FrameDone, and the value under its DoneKey.
type Metrics metric.Set

// Append appends the value, with the metrics in a fixed order.
func (m Metrics) Append(dst []byte) []byte {
	dst = binary.AppendUvarint(dst, uint64(len(m)))
	for _, k := range metric.Set(m).Keys() {
		dst = MetricValue(m[k]).Append(MetricKey(k).appendNames(dst))
	}
	return dst
}

// ParseMetrics reads Metrics.
func ParseMetrics(value []byte) (Metrics, error) {
	m, r := Metrics{}, NewReader(value)
	for range r.Count() {
		k := r.metricKey()
		m[k] = r.metricValue()
	}
	return m, r.damage("metrics")
}
