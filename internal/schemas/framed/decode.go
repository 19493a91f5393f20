package framed

import (
	"context"
	"slices"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/weirstream/weir/internal/schemas/codec"
	"github.com/weirstream/weir/internal/schemas/frame"
	"github.com/weirstream/weir/internal/schemas/registry"
)

// mostReaders bounds those of one schema, since garbage can have any index.
const mostReaders = 100

// writerSchema is a schema that records have named, with a reader for each of its messages that they have had.
type writerSchema[T any] struct {
	*registry.Schema
	readers []reader[T]
}

// reader has a function, or the reason why it has none.
type reader[T any] struct {
	index []int
	read  func([]byte) (T, error)
	err   error
}

func (c *framedCodec[T]) Decode(ctx context.Context, e codec.Encoded) (value T, err error) {
	f, err := frame.Parse(e)
	if err != nil {
		return value, err
	}
	writer, err := c.writer(ctx, f.ID)
	if err != nil {
		return value, err
	}
	index, payload, err := f.Payload(writer.Type == sr.TypeProtobuf)
	if err != nil {
		return value, err
	}
	r := writer.reader(c.language, index)
	if r.err != nil {
		return value, codec.BadSchema.Errorf("the step cannot read its schema %v: %v", f.ID, r.err)
	}
	if value, err = r.read(payload); err != nil {
		return value, codec.BadPayload.Errorf("reading it with schema %v: %v", f.ID, err)
	}
	return value, nil
}

func (c *framedCodec[T]) writer(ctx context.Context, id frame.ID) (*writerSchema[T], error) {
	if w := c.writers[id]; w != nil {
		return w, nil
	}
	if err := c.prepare(ctx); err != nil {
		return nil, err
	}
	s, err := c.client.ByID(ctx, id)
	switch {
	case err != nil:
		return nil, err
	case s.Type != c.own.Type:
		return nil, codec.BadSchema.Errorf("its schema %v is in %s, and the step reads %s", id, NameOf(s.Type), NameOf(c.own.Type))
	case s.Encrypts:
		return nil, codec.BadSchema.Errorf("its schema %v has a rule that encrypts fields, and Weir applies no rules", id)
	}
	w := &writerSchema[T]{Schema: s}
	c.writers.Put(id, w)
	return w, nil
}

func (w *writerSchema[T]) reader(language Language[T], index []int) reader[T] {
	for _, r := range w.readers {
		if slices.Equal(r.index, index) {
			return r
		}
	}
	r := reader[T]{index: index}
	r.read, r.err = language.Reader(w.Schema, index)
	w.readers = append(w.readers[:min(len(w.readers), mostReaders-1)], r)
	return r
}
