package serde

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/internal/compose/failure"
	"github.com/weirstream/weir/internal/kafka/spec"
	"github.com/weirstream/weir/internal/schemas/codec"
	"github.com/weirstream/weir/kafkaio"
)

// EncodeFn declares a step that makes each element the value of a record with a null key. It returns the function
// that makes the step for a registry, and for the topic that the records will be written to, which names the subject:
//
//	var encodeOrder = serde.EncodeFn(avro.Of[Order](orderSchema))
//
//	weir.Apply(orders, "Encode", encodeOrder(registry, "orders"))
//
// Declare it at package level, like any step. For keys, headers and tombstones, use [EncodeMessageFn].
func EncodeFn[V any](value Format[V]) func(r Registry, topic string) weir.Step[V, kafkaio.Record] {
	step := declare("EncodeFn", func(o *opener) (process[V, kafkaio.Record], error) {
		values, err := open(o, value, codec.Value)
		if o.usesRegistry {
			err = cmp.Or(err, checkTopic(o.Topic))
		}
		return func(ctx context.Context, v V) (r kafkaio.Record, err error) {
			r.Value, err = values.encode(ctx, o.Topic, v, &r.Headers)
			return r, err
		}, err
	})
	return func(r Registry, topic string) weir.Step[V, kafkaio.Record] {
		return step(config{Source: r.source(), Encodes: true, Topic: topic})
	}
}

// EncodeMessageFn is [EncodeFn] for a step that has convert make a whole message of each element. An error or a panic in
// that is a failure. If the step's topic is empty, each message's own Topic names its subjects, and a subject that
// the step cannot write under fails that element.
func EncodeMessageFn[In, K, V any](key Format[K], value Format[V], convert func(In) (Message[K, V], error)) func(r Registry, topic string) weir.Step[In, kafkaio.Record] {
	step := declare("EncodeMessageFn", func(o *opener) (process[In, kafkaio.Record], error) {
		keys, values, err := openBoth(o, key, value, convert == nil)
		if o.Topic != "" {
			err = cmp.Or(err, checkTopic(o.Topic))
		}
		return func(ctx context.Context, in In) (kafkaio.Record, error) {
			m, err := convert(in)
			if err != nil {
				return kafkaio.Record{}, err
			}
			if o.Topic == "" && o.usesRegistry {
				if err := checkTopic(m.Topic); err != nil {
					return kafkaio.Record{}, &failure.OwnError{Type: string(codec.BadElement), Message: "the message's Topic: " + err.Error()}
				}
			}
			r := kafkaio.Record{Topic: m.Topic, Partition: m.Partition, Offset: m.Offset, Timestamp: m.Timestamp}
			r.Headers = slices.DeleteFunc(slices.Clone(m.Headers), func(h kafkaio.Header) bool {
				return keys.outdates(h, m.NullKey) || values.outdates(h, m.Tombstone)
			})
			if !m.NullKey {
				r.Key, err = keys.encode(ctx, cmp.Or(o.Topic, m.Topic), m.Key, &r.Headers)
			}
			if !m.Tombstone && err == nil {
				r.Value, err = values.encode(ctx, cmp.Or(o.Topic, m.Topic), m.Value, &r.Headers)
			}
			return r, err
		}, err
	})
	return func(r Registry, topic string) weir.Step[In, kafkaio.Record] {
		return step(config{Source: r.source(), Encodes: true, Topic: topic})
	}
}

func (p part[T]) encode(ctx context.Context, topic string, value T, headers *[]kafkaio.Header) ([]byte, error) {
	e, err := p.Encode(ctx, topic, value)
	if e.Header != nil {
		*headers = append(*headers, kafkaio.Header{Key: p.name.Header(), Value: e.Header})
	}
	return e.Data, blame(p.name, err)
}

// outdates reports whether a header names the schema that the part had in its source, which a reader would believe of the new bytes.
func (p part[T]) outdates(h kafkaio.Header, isNull bool) bool {
	return h.Key == p.name.Header() && (isNull || !p.isVerbatim)
}

// checkTopic keeps what cannot be a topic from becoming a subject.
func checkTopic(topic string) error {
	if topic == "" {
		return errors.New("no topic is given, and the subject may be named after it")
	}
	return spec.CheckTopicNames(topic)
}
