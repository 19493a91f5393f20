package framed

import (
	"context"
	"fmt"

	"github.com/weirstream/weir/internal/schemas/codec"
	"github.com/weirstream/weir/internal/schemas/frame"
	"github.com/weirstream/weir/internal/schemas/settings"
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
		if err := c.refused.get(topic); err != nil {
			return codec.Encoded{}, err
		}
		if e, err = c.newEncoder(ctx, topic); err != nil {
			if codec.IsFault(err) {
				c.refused.put(topic, err)
			}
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
	find, errorf := c.client.Target, fmt.Errorf
	if c.elementsChooseSchema() {
		find, errorf = c.client.ChosenTarget, codec.BadElement.Errorf
	}
	target, err := find(ctx, subject, c.own)
	if err != nil {
		return e, err
	}
	var index []int
	e.id.Number = target.ID
	switch {
	case target.Type != c.own.Type:
		err = fmt.Errorf("it is in %s, and the step writes %s", NameOf(target.Type), NameOf(c.own.Type))
	case c.naming.InHeader && target.GUID == "":
		return e, fmt.Errorf("subject %q: the registry gives schema %d no GUID, which HeaderSchemaIdSerializer needs", subject, target.ID)
	default:
		e.write, index, err = c.language.Writer(target.Schema)
	}
	if err == nil && c.naming.InHeader {
		e.header, err = frame.Append(nil, frame.ID{GUID: target.GUID}, index)
	} else if err == nil {
		e.prefix, err = frame.Append(nil, e.id, index)
	}
	if err != nil {
		return e, errorf("subject %q: the step cannot write with schema %d: %v", subject, target.ID, err)
	}
	return e, nil
}

// elementsChooseSchema is false if all topics have one subject or one schema, since what is wrong with that is wrong for every element.
func (c *framedCodec[T]) elementsChooseSchema() bool {
	return c.ElementsChooseTopic && c.naming.Strategy != settings.RecordName && c.Settings.ID == 0
}
