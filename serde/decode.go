package serde

import (
	"context"
	"slices"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/internal/schemas/codec"
	"github.com/weirstream/weir/kafkaio"
)

// DecodeFn declares a step that decodes the values of records, and returns the function that makes it for a registry:
//
//	var decodeOrder = serde.DecodeFn(avro.Of[Order](orderSchema))
//
//	weir.Apply(records, "Decode", decodeOrder(registry))
//
// Declare it at package level, like any step. It can also decode a [kafkaio.Table]. In a stream a
// tombstone is a failure; to keep those, or to have the key too, use [DecodeMessageFn].
func DecodeFn[V any](value Format[V]) func(Registry) weir.Step[kafkaio.Record, V] {
	step := declare("DecodeFn", func(o *opener) (process[kafkaio.Record, V], error) {
		values, err := open(o, value, codec.Value)
		return func(ctx context.Context, r kafkaio.Record) (v V, err error) {
			if r.Value == nil {
				return v, blame(codec.Value, codec.Tombstone.Errorf("it is null, so the record is a tombstone; drop those with a filter, or take them with serde.DecodeMessageFn"))
			}
			return values.decode(ctx, r.Value, r.Headers)
		}, err
	})
	return func(r Registry) weir.Step[kafkaio.Record, V] { return step(config{Source: r.source()}) }
}

// DecodeMessageFn is [DecodeFn] for a step that decodes key and value, and has convert make its output of them.
// That also gets the records with a null key, and the tombstones. An error or a panic in it is a failure.
func DecodeMessageFn[K, V, Out any](key Format[K], value Format[V], convert func(Message[K, V]) (Out, error)) func(Registry) weir.Step[kafkaio.Record, Out] {
	step := declare("DecodeMessageFn", func(o *opener) (process[kafkaio.Record, Out], error) {
		keys, values, err := openBoth(o, key, value, convert == nil)
		return func(ctx context.Context, r kafkaio.Record) (out Out, err error) {
			m := Message[K, V]{
				NullKey: r.Key == nil, Tombstone: r.Value == nil,
				Topic: r.Topic, Partition: r.Partition, Offset: r.Offset, Timestamp: r.Timestamp, Headers: slices.Clip(r.Headers),
			}
			if !m.NullKey {
				m.Key, err = keys.decode(ctx, r.Key, r.Headers)
			}
			if !m.Tombstone && err == nil {
				m.Value, err = values.decode(ctx, r.Value, r.Headers)
			}
			if err != nil {
				return out, err
			}
			return convert(m)
		}, err
	})
	return func(r Registry) weir.Step[kafkaio.Record, Out] { return step(config{Source: r.source()}) }
}

func (p part[T]) decode(ctx context.Context, data []byte, headers []kafkaio.Header) (T, error) {
	e := codec.Encoded{Data: data}
	for _, h := range headers {
		if h.Key == p.name.Header() { // The last one counts, as in Java.
			e.Header = h.Value
		}
	}
	value, err := p.Decode(ctx, e)
	return value, blame(p.name, err)
}
