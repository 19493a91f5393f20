package wire

import (
	"encoding/binary"

	"github.com/weirstream/weir/internal/model/metric"
)

// Metrics reads what AppendMetrics wrote.
func (r *Reader) Metrics() metric.Set {
	set := metric.Set{}
	for range r.Count() {
		k := r.MetricKey()
		set[k] = r.MetricValue()
	}
	return set
}

// MetricKey reads what AppendMetricKey wrote.
func (r *Reader) MetricKey() metric.Key {
	k := metric.Key{Kind: metric.Kind(r.Byte()), Step: string(r.Bytes()), Namespace: string(r.Bytes()), Name: string(r.Bytes())}
	if k.Kind == metric.StringSet {
		k.Member = string(r.Bytes())
	}
	return k
}

// MetricValue reads what AppendMetricValue wrote.
func (r *Reader) MetricValue() metric.Value {
	return metric.Value{Count: r.Varint(), Sum: r.Varint(), Min: r.Varint(), Max: r.Varint(), At: r.Varint()}
}

// AppendMetrics appends a whole set, in a fixed order.
func AppendMetrics(dst []byte, set metric.Set) []byte {
	dst = binary.AppendUvarint(dst, uint64(len(set)))
	for _, k := range set.Keys() {
		dst = AppendMetricValue(AppendMetricKey(dst, k), set[k])
	}
	return dst
}

// AppendMetricKey appends a metric's kind and names.
func AppendMetricKey(dst []byte, k metric.Key) []byte {
	dst = AppendBytes(AppendBytes(AppendBytes(append(dst, byte(k.Kind)), k.Step), k.Namespace), k.Name)
	if k.Kind == metric.StringSet {
		dst = AppendBytes(dst, k.Member)
	}
	return dst
}

// AppendMetricValue appends a metric's value.
func AppendMetricValue(dst []byte, v metric.Value) []byte {
	for _, n := range [...]int64{v.Count, v.Sum, v.Min, v.Max, v.At} {
		dst = binary.AppendVarint(dst, n)
	}
	return dst
}
