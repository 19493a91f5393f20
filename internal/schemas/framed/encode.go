package framed

import (
	"context"
	"errors"
	"fmt"

	"github.com/weirstream/weir/internal/schemas/codec"
	"github.com/weirstream/weir/internal/schemas/frame"
)

// usualPayload spares most payloads the first few growths of their buffer.
const usualPayload = 128

// encoder writes for one topic. It has a prefix or a header.
type encoder[T any] struct {
	id             frame.ID
	prefix, header []byte
	write          func([]byte, T) ([]byte, error)
}

func (c *framedCodec[T]) Encode(ctx context.Context, topic string, value T) (_ codec.Encoded, err error) {
	e, ok := c.encoders[topic]
	if !ok {
		if e, err = c.newEncoder(ctx, topic); err != nil {
			return codec.Encoded{}, err
		}
		c.encoders.Put(topic, e)
	}
	data, err := e.write(append(make([]byte, 0, usualPayload), e.prefix...), value)
	if err != nil {
		return codec.Encoded{}, codec.BadElement.Errorf("it does not fit schema %v: %v", e.id, err)
	}
	return codec.Encoded{Data: data, Header: e.header}, nil
}

func (c *framedCodec[T]) newEncoder(ctx context.Context, topic string) (e encoder[T], err error) {
	if err := c.prepare(ctx); err != nil {
		return e, err
	}
	subject := c.naming.Strategy.Subject(topic, string(c.Part), c.language.Name())
	target, err := c.client.Target(ctx, subject, c.own)
	if err != nil {
		return e, err
	}
	var index []int
	e.id.Number = target.ID
	switch {
	case target.Type != c.own.Type:
		err = fmt.Errorf("it is in %s, and the step writes %s", NameOf(target.Type), NameOf(c.own.Type))
	case c.naming.InHeader && target.GUID == "":
		err = errors.New("the registry gives it no GUID, which HeaderSchemaIdSerializer needs")
	default:
		e.write, index, err = c.language.Writer(target.Schema)
	}
	if err == nil && c.naming.InHeader {
		e.header, err = frame.Append(nil, frame.ID{GUID: target.GUID}, index)
	} else if err == nil {
		e.prefix, err = frame.Append(nil, e.id, index)
	}
	if err != nil {
		return e, fmt.Errorf("subject %q: the step cannot write with schema %d: %w", subject, target.ID, err)
	}
	return e, nil
}
